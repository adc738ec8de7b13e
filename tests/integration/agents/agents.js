// The real Codex and Gemini CLI, headless, each with an empty environment, a scratch home and no telemetry.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import process from "node:process";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const program = (name) => fileURLToPath(new URL(`node_modules/.bin/${name}`, import.meta.url));

function write(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

export const CODEX = {
  name: "codex",
  settings: ".codex/hooks.json",
  shell: (cmd) => ({ name: "exec_command", args: { cmd, login: false } }),
  configure: (home, model) =>
    write(
      join(home, ".codex/config.toml"),
      `model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.exporter = "none"
features = { plugins = false, apps = false, model_catalog_lookup = false }
model_providers.mock = { name = "mock", base_url = "${model.url}/v1", wire_api = "responses", env_key = "MOCK_KEY" }
`,
    ),
  environment: () => ({ MOCK_KEY: "none" }),
  words: [
    "exec",
    "--dangerously-bypass-hook-trust",
    "--skip-git-repo-check",
    "--sandbox",
    "danger-full-access",
  ],
};

export const GEMINI = {
  name: "gemini",
  settings: ".gemini/settings.json",
  shell: (command) => ({ name: "run_shell_command", args: { command } }),
  configure: (home) =>
    write(
      join(home, ".gemini/settings.json"),
      JSON.stringify({
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
        telemetry: { enabled: false },
        security: { auth: { selectedType: "gemini-api-key" } },
      }),
    ),
  environment: (model) => ({
    GOOGLE_GEMINI_BASE_URL: model.url,
    GEMINI_API_KEY: "none",
    GEMINI_CLI_TRUST_WORKSPACE: "true",
  }),
  words: ["--model", "gemini-2.5-flash", "--approval-mode", "yolo", "-p"],
};

/** Resolves with all that it printed, once it has ended well. */
export async function runAgent(t, agent, { home, project, model }, prompt) {
  const env = { HOME: home, PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, ...agent.environment(model) };
  // The mock is no proxy, so whatever an agent tries to fetch from elsewhere fails.
  Object.assign(env, { HTTPS_PROXY: model.url, NO_PROXY: "127.0.0.1" });
  const options = { cwd: project, env, stdio: ["ignore", "pipe", "pipe"], signal: t.signal };
  const child = spawn(program(agent.name), [...agent.words, prompt], options);
  const [[status], ...output] = await Promise.all([
    once(child, "exit"),
    text(child.stdout),
    text(child.stderr),
  ]);
  if (status !== 0) throw new Error(`${agent.name} ended with ${status}: ${output.join("")}`);
  return output.join("");
}
