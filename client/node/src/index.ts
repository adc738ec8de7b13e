export { connectAdmin, type Admin } from "./admin.js";
export type * from "./admin-protocol.js";
export type { ConnectOptions } from "./endpoint.js";
export {
  BrokerError,
  ShieldToolError,
  ToolApprovalRequiredError,
  ToolDeniedError,
  ToolGuardError,
  ToolGuardFailedError,
  ToolResultWithheldError,
} from "./errors.js";
export { answerApprovals, toolApproval } from "./guard/ai-approvals.js";
export type { PausedRun, WaitingCall } from "./guard/ai-approvals.js";
export type {
  AuditLog,
  GraphPause,
  GuardDecisionInfo,
  GuardEscalationInfo,
  GuardOptions,
  GuardOptions as ToolGuardOptions,
} from "./guard/options.js";
export { guardTool, guardTools } from "./guard/tools.js";
export type * from "./protocol.js";
export { deriveLabels, labelsOf, tainted, TaintedValue, untaint } from "./provenance/labels.js";
export type { LabelInput, ProvenanceMap } from "./provenance/labels.js";
export { ProvenanceTracker, type ProvenanceTrackerOptions } from "./provenance/tracker.js";
export { currentRequest, newRequestId, withRequest, type RequestIds } from "./request.js";
export { connect, type Warden } from "./warden.js";
export type { Json } from "./wire.js";
export { ShieldBlockedError, ShieldBudgetError } from "./ai/errors.js";
