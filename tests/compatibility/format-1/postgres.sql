SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA callwarden;
CREATE FUNCTION callwarden.clock_millis() RETURNS bigint
    LANGUAGE sql
    RETURN floor((EXTRACT(epoch FROM clock_timestamp()) * (1000)::numeric));
CREATE FUNCTION callwarden.in_units(millionths numeric) RETURNS numeric
    LANGUAGE sql IMMUTABLE
    RETURN trim_scale((millionths * 0.000001));
CREATE FUNCTION callwarden.time_text(millis bigint) RETURNS text
    LANGUAGE sql STABLE
    RETURN to_char(('1970-01-01 00:00:00'::timestamp without time zone + ((millis)::double precision * '00:00:00.001'::interval)), 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'::text);
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE callwarden.approval_args (
    key bigint NOT NULL,
    args text NOT NULL
);
CREATE TABLE callwarden.approval_rows (
    id text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    verdict text COLLATE pg_catalog."C",
    request_id text NOT NULL COLLATE pg_catalog."C",
    session_id text COLLATE pg_catalog."C",
    user_id text COLLATE pg_catalog."C",
    agent_id text COLLATE pg_catalog."C",
    tool text NOT NULL COLLATE pg_catalog."C",
    action text NOT NULL COLLATE pg_catalog."C",
    resource text NOT NULL COLLATE pg_catalog."C",
    amount bigint,
    currency text COLLATE pg_catalog."C",
    data_class text COLLATE pg_catalog."C",
    irreversible bigint,
    tiers text NOT NULL,
    reason text NOT NULL,
    masked bigint NOT NULL,
    opened_at bigint NOT NULL,
    expires_at bigint NOT NULL,
    decided_at bigint,
    decided_by text COLLATE pg_catalog."C",
    decided_uid bigint,
    note text,
    key bigint NOT NULL,
    binding bytea NOT NULL,
    size bigint NOT NULL
);
CREATE TABLE callwarden.events (
    id bigint NOT NULL,
    "time" bigint NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    request bigint,
    load bigint NOT NULL,
    session_id text COLLATE pg_catalog."C",
    user_id text COLLATE pg_catalog."C",
    agent_id text COLLATE pg_catalog."C",
    tool text COLLATE pg_catalog."C",
    count bigint,
    attempt text COLLATE pg_catalog."C",
    decision text COLLATE pg_catalog."C",
    action text COLLATE pg_catalog."C",
    resource text COLLATE pg_catalog."C",
    call_id text COLLATE pg_catalog."C",
    code text COLLATE pg_catalog."C",
    reason text,
    rule text COLLATE pg_catalog."C",
    approval_id text COLLATE pg_catalog."C",
    grant_id text COLLATE pg_catalog."C",
    parent_id bigint,
    actor text COLLATE pg_catalog."C",
    amount bigint,
    currency text COLLATE pg_catalog."C",
    pid bigint,
    uid bigint,
    hash bytea NOT NULL,
    fingerprint bigint,
    answer bytea,
    details text,
    args text
);
CREATE VIEW callwarden.clock AS
 SELECT GREATEST(callwarden.clock_millis(), ( SELECT events."time"
           FROM callwarden.events
          ORDER BY events.id DESC
         LIMIT 1)) AS now;
CREATE VIEW callwarden.approvals AS
 SELECT a.id,
        CASE
            WHEN ((a.status = ANY (ARRAY['pending'::text, 'approved'::text])) AND (a.expires_at <= ( SELECT clock.now
               FROM callwarden.clock))) THEN 'expired'::text
            ELSE a.status
        END AS status,
    a.verdict,
    a.request_id,
    a.session_id,
    a.user_id,
    a.agent_id,
    a.tool,
    a.action,
    a.resource,
    ( SELECT approval_args.args
           FROM callwarden.approval_args
          WHERE (approval_args.key = a.key)) AS args,
    callwarden.in_units((a.amount)::numeric) AS amount,
    a.currency,
    a.data_class,
    a.irreversible,
    a.tiers,
    a.reason,
    a.masked,
    (callwarden.time_text(a.opened_at) COLLATE "C") AS opened_at,
    (callwarden.time_text(a.expires_at) COLLATE "C") AS expires_at,
    (callwarden.time_text(a.decided_at) COLLATE "C") AS decided_at,
    a.decided_by,
    a.decided_uid,
    a.note
   FROM callwarden.approval_rows a;
CREATE TABLE callwarden.loads (
    key bigint NOT NULL,
    "time" bigint NOT NULL,
    host text NOT NULL COLLATE pg_catalog."C",
    policy text COLLATE pg_catalog."C"
);
CREATE TABLE callwarden.requests (
    key bigint NOT NULL,
    request_id text NOT NULL COLLATE pg_catalog."C"
);
CREATE VIEW callwarden.event_rows AS
 SELECT e.id,
    e."time",
    e.type,
    r.request_id,
    e.session_id,
    e.user_id,
    e.agent_id,
    e.tool,
    e.action,
    e.resource,
    e.call_id,
    e.decision,
    e.code,
    e.reason,
    e.rule,
    e.approval_id,
    e.grant_id,
    e.parent_id,
    e.actor,
    e.amount,
    e.currency,
    e.args,
    e.details,
    l.host,
    e.pid,
    e.uid,
    l.policy,
    e.count,
    e.attempt,
    e.hash,
    e.fingerprint,
    e.answer,
    e.request
   FROM ((callwarden.events e
     LEFT JOIN callwarden.requests r ON ((r.key = e.request)))
     LEFT JOIN callwarden.loads l ON ((l.key = e.load)));
CREATE VIEW callwarden.audit AS
 SELECT event_rows.id,
    (callwarden.time_text(event_rows."time") COLLATE "C") AS "time",
    event_rows.type,
    event_rows.request_id,
    event_rows.session_id,
    event_rows.user_id,
    event_rows.agent_id,
    event_rows.tool,
    event_rows.action,
    event_rows.resource,
    event_rows.call_id,
    event_rows.decision,
    event_rows.code,
    event_rows.reason,
    event_rows.rule,
    event_rows.approval_id,
    event_rows.grant_id,
    event_rows.parent_id,
    event_rows.actor,
    callwarden.in_units((event_rows.amount)::numeric) AS amount,
    event_rows.currency,
    event_rows.args,
    event_rows.details,
    event_rows.host,
    event_rows.pid,
    event_rows.uid,
    event_rows.policy,
    event_rows.count,
    event_rows.attempt,
    encode(event_rows.hash, 'hex'::text) AS hash
   FROM callwarden.event_rows;
CREATE TABLE callwarden.counts (
    request bigint NOT NULL,
    folded text NOT NULL COLLATE pg_catalog."C",
    tool text NOT NULL COLLATE pg_catalog."C",
    calls bigint NOT NULL
);
CREATE VIEW callwarden.call_counts AS
 SELECT requests.request_id,
    min(events.tool) AS tool,
    max(events.count) AS calls
   FROM (callwarden.requests
     JOIN callwarden.events ON ((events.request = requests.key)))
  WHERE (events.count IS NOT NULL)
  GROUP BY requests.request_id, (lower(events.tool))
UNION ALL
 SELECT requests.request_id,
    counts.tool,
    counts.calls
   FROM (callwarden.requests
     JOIN callwarden.counts ON ((counts.request = requests.key)))
  WHERE (NOT (EXISTS ( SELECT 1
           FROM callwarden.events
          WHERE ((events.request = requests.key) AND (events.count IS NOT NULL) AND (lower(events.tool) = counts.folded)))));
CREATE TABLE callwarden.charges (
    limit_id bigint NOT NULL,
    counter text NOT NULL COLLATE pg_catalog."C",
    expires_at bigint NOT NULL,
    used bigint NOT NULL
);
CREATE TABLE callwarden.grant_rows (
    id text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    request_id text COLLATE pg_catalog."C",
    session_id text COLLATE pg_catalog."C",
    tools text NOT NULL,
    agents text NOT NULL,
    tiers text NOT NULL,
    uses bigint,
    uses_left bigint,
    max_amount bigint,
    amount_left bigint,
    currency text COLLATE pg_catalog."C",
    granted_at bigint NOT NULL,
    expires_at bigint NOT NULL,
    granted_by text COLLATE pg_catalog."C",
    granted_uid bigint,
    note text,
    key bigint NOT NULL,
    attempt text COLLATE pg_catalog."C",
    sweep_after bigint,
    sweep_uses bigint,
    sweep_amount bigint
);
CREATE VIEW callwarden.grants AS
 SELECT grant_rows.id,
        CASE
            WHEN ((grant_rows.status = 'active'::text) AND (grant_rows.expires_at <= ( SELECT clock.now
               FROM callwarden.clock))) THEN 'expired'::text
            ELSE grant_rows.status
        END AS status,
    grant_rows.request_id,
    grant_rows.session_id,
    grant_rows.tools,
    grant_rows.agents,
    grant_rows.tiers,
    grant_rows.uses,
    grant_rows.uses_left,
    callwarden.in_units((grant_rows.max_amount)::numeric) AS max_amount,
    callwarden.in_units((grant_rows.amount_left)::numeric) AS amount_left,
    grant_rows.currency,
    (callwarden.time_text(grant_rows.granted_at) COLLATE "C") AS granted_at,
    (callwarden.time_text(grant_rows.expires_at) COLLATE "C") AS expires_at,
    grant_rows.granted_by,
    grant_rows.granted_uid,
    grant_rows.note
   FROM callwarden.grant_rows;
CREATE TABLE callwarden.head (
    format bigint NOT NULL
);
CREATE TABLE callwarden.labels (
    scope text NOT NULL COLLATE pg_catalog."C",
    owner text NOT NULL COLLATE pg_catalog."C",
    label text NOT NULL COLLATE pg_catalog."C",
    active_through bigint NOT NULL
);
CREATE VIEW callwarden.limit_usage AS
SELECT
    NULL::text COLLATE pg_catalog."C" AS name,
    NULL::text COLLATE pg_catalog."C" AS key,
    NULL::numeric AS used;
CREATE TABLE callwarden.limits (
    id bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    shape text NOT NULL,
    is_amount bigint NOT NULL,
    load bigint
);
CREATE TABLE callwarden.pauses (
    scope text NOT NULL COLLATE pg_catalog."C",
    pattern text NOT NULL COLLATE pg_catalog."C",
    since bigint NOT NULL,
    paused_by text COLLATE pg_catalog."C",
    note text
);
CREATE TABLE callwarden.policies (
    digest text NOT NULL COLLATE pg_catalog."C",
    source text NOT NULL
);
CREATE VIEW callwarden.policy_texts AS
 SELECT policies.digest AS policy,
    policies.source AS text
   FROM callwarden.policies;
CREATE TABLE callwarden.reservations (
    event bigint NOT NULL,
    limit_id bigint NOT NULL,
    counter text NOT NULL COLLATE pg_catalog."C",
    expires_at bigint NOT NULL,
    amount bigint NOT NULL
);
CREATE TABLE callwarden.totals (
    pruned_through bigint NOT NULL,
    pruned_hash bytea,
    touched_through bigint NOT NULL,
    pending_count bigint NOT NULL,
    pending_bytes bigint NOT NULL
);
COPY callwarden.approval_args (key, args) FROM stdin;
13	{"body":["Grüße",1.5,null],"password":"[redacted]","to":"pending"}
15	{"body":["Grüße",1.5,null],"password":"[redacted]","to":"approved"}
18	{"body":["Grüße",1.5,null],"password":"[redacted]","to":"rejected"}
21	{"body":["Grüße",1.5,null],"password":"[redacted]","to":"used"}
\.
COPY callwarden.approval_rows (id, status, verdict, request_id, session_id, user_id, agent_id, tool, action, resource, amount, currency, data_class, irreversible, tiers, reason, masked, opened_at, expires_at, decided_at, decided_by, decided_uid, note, key, binding, size) FROM stdin;
ap_3017ac303ed8ba8eead2adb8958a37c5	pending	\N	mail	\N	customer	clerk	send_email	execute	tool:send_email	\N	\N	\N	\N	["require_approval"]	Tool requires approval	1	1798219004382	4920283004382	\N	\N	\N	\N	13	\\x45bd2c2c3bfe9bd480a7200e2641468100289fb3664195dfb4659d39e87e69f5	68
ap_a5cba962a97aa124e47994d9555fbf49	approved	approved	mail	\N	customer	clerk	send_email	execute	tool:send_email	\N	\N	\N	\N	["require_approval"]	Tool requires approval	1	1798219004490	4920283004552	1798219004552	approver	0	as agreed	15	\\x03d9c5d3b5cc67227c46d605ca2be474f66d7deddc3065f4012b0afdd4ca0750	69
ap_75695171b11277ba873017c3466b7410	rejected	rejected	mail	\N	customer	clerk	send_email	execute	tool:send_email	\N	\N	\N	\N	["require_approval"]	Tool requires approval	1	1798219004558	4920283004558	1798219004618	approver	0	\N	18	\\x18005c0f861b9db93e2efdd37c27fbd6819a26879097c4588bf0fe60371599d3	69
ap_45afed22578d1dd139182304f04ff20e	used	approved	mail	\N	customer	clerk	send_email	execute	tool:send_email	\N	\N	\N	\N	["require_approval"]	Tool requires approval	1	1798219004631	4920283004669	1798219004669	\N	0	\N	21	\\x8d943172ac65cf28d2c14d46fc625c377c8e36e27371960547e4c109e99e09cc	65
\.
COPY callwarden.charges (limit_id, counter, expires_at, used) FROM stdin;
1	{"agent":"billing"}	4943268000000	999250000
1	{"agent":"treasury"}	4943268000000	1200500000
2	{"args":"86dbdce9fc0b363d5ead30b93859e20db429776037fe2129e4884564275a676f"}	9223372036854775807	1
\.
COPY callwarden.counts (request, folded, tool, calls) FROM stdin;
3	search	search	2
\.
COPY callwarden.events (id, "time", type, request, load, session_id, user_id, agent_id, tool, count, attempt, decision, action, resource, call_id, code, reason, rule, approval_id, grant_id, parent_id, actor, amount, currency, pid, uid, hash, fingerprint, answer, details, args) FROM stdin;
8	1798219004332	tool.executed	3	1	tainted	\N	\N	shell	1	d1ce619d801439e31	allow	execute	tool:shell	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	18	0	\\xd30059978a9e696a12b61570ec6097558b7519ba08f58004d6333a78beaf7d34	8587736909171480932	\N	{}	{"argv":["true"]}
9	1798219004335	tool.completed	3	1	tainted	\N	\N	shell	\N	\N	\N	execute	tool:shell	\N	\N	\N	\N	\N	\N	8	\N	\N	\N	18	0	\\x65e5f401960fc842bbfbe55b958d8612ba2a52934d7a762acb0f668980867cd4	\N	\N	{"ok":true,"duration_ms":3}	\N
10	1798219004352	model.allowed	3	1	\N	\N	\N	small-model	\N	6404540addd6cf611	allow	execute	model:small-model	\N	\N	\N	\N	\N	\N	\N	\N	125	\N	20	0	\\x0a605b41782a194385051fd06c0df1a17498a6e54f1d3143a2c47f0545ec4571	1374546549472286718	\N	{"risk":{"amount":"0.000125"}}	\N
11	1798219004355	tool.executed	11	1	\N	\N	\N	fetch_page	1	24deb52df1667fca1	allow	execute	tool:fetch_page	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	21	0	\\x4458e715d3f493c11c4e79a82ab873efed4f809dc6d2949c362701ccb6c1b002	5551546218644502333	\N	{}	\N
12	1798219004367	tool.blocked	11	1	\N	\N	\N	delete_database	\N	a0933f43d657c1641	deny	execute	tool:delete_database	\N	TOOL_DENIED	Tool is denied	\N	\N	\N	\N	\N	\N	\N	22	0	\\x0223751c42a89e82f099e536b4487c9f73979eff07a6b6852693b5144aa711c7	1327217826365509561	\\xdf00000004a86465636973696f6ea464656e79a4636f6465ab544f4f4c5f44454e494544a6726561736f6eae546f6f6c2069732064656e696564a76d657373616765d9505468652063616c6c20746f2064656c6574655f646174616261736520776173206e6f742072756e3a20546f6f6c2069732064656e6965642e20446f206e6f74207265747279207468697320746f6f6c2e	{}	\N
13	1798219004382	approval.opened	13	1	\N	customer	clerk	send_email	\N	\N	\N	execute	tool:send_email	\N	\N	Tool requires approval	\N	ap_3017ac303ed8ba8eead2adb8958a37c5	\N	\N	\N	\N	\N	25	0	\\xe54d9c189d3ad3f36602830a0e6e7b1d81d8f9a0a8b5a0434e63573b0eb05ba3	\N	\N	{"tiers":["require_approval"]}	\N
14	1798219004382	tool.blocked	13	1	\N	customer	clerk	send_email	\N	464aa81b11b695b91	escalate	execute	tool:send_email	\N	APPROVAL_REQUIRED	Tool requires approval	\N	ap_3017ac303ed8ba8eead2adb8958a37c5	\N	\N	\N	\N	\N	25	0	\\x46b69fce277f763c8308c43c025e365e844b794e2dd3302db40d7d91a7a812ad	2409697311742888278	\\xdf00000007a86465636973696f6ea8657363616c617465a4636f6465b1415050524f56414c5f5245515549524544a6726561736f6eb6546f6f6c20726571756972657320617070726f76616ca76d657373616765d9b95468652063616c6c20746f2073656e645f656d61696c20776173206e6f742072756e3a20546f6f6c20726571756972657320617070726f76616c2e2049742069732077616974696e6720666f72206120706572736f6e20746f206465636964652e2054656c6c2074686520757365722c20616e6420726574727920776974682065786163746c79207468652073616d6520617267756d656e7473206f6e6365206120706572736f6e2068617320617070726f7665642069742eab726571756972656d656e74a8617070726f76616ca474696572b0726571756972655f617070726f76616cab617070726f76616c5f6964d92361705f3330313761633330336564386261386565616432616462383935386133376335	{"tiers":["require_approval"],"masked":true}	{"body":["Grüße",1.5,null],"password":"[redacted]","to":"pending"}
15	1798219004490	approval.opened	13	1	\N	customer	clerk	send_email	\N	\N	\N	execute	tool:send_email	\N	\N	Tool requires approval	\N	ap_a5cba962a97aa124e47994d9555fbf49	\N	\N	\N	\N	\N	29	0	\\x11b606a0f6cd3ee47f626c1c013662ddbd5b2a5ebd7515d5895d4925134fc553	\N	\N	{"tiers":["require_approval"]}	\N
16	1798219004490	tool.blocked	13	1	\N	customer	clerk	send_email	\N	9bfdbe3b38aff0b61	escalate	execute	tool:send_email	\N	APPROVAL_REQUIRED	Tool requires approval	\N	ap_a5cba962a97aa124e47994d9555fbf49	\N	\N	\N	\N	\N	29	0	\\xd242af209fb3b87116015456aee96a0c996c4bdae8dd9120933c21f3cc1ff452	3937609038675453574	\\xdf00000007a86465636973696f6ea8657363616c617465a4636f6465b1415050524f56414c5f5245515549524544a6726561736f6eb6546f6f6c20726571756972657320617070726f76616ca76d657373616765d9b95468652063616c6c20746f2073656e645f656d61696c20776173206e6f742072756e3a20546f6f6c20726571756972657320617070726f76616c2e2049742069732077616974696e6720666f72206120706572736f6e20746f206465636964652e2054656c6c2074686520757365722c20616e6420726574727920776974682065786163746c79207468652073616d6520617267756d656e7473206f6e6365206120706572736f6e2068617320617070726f7665642069742eab726571756972656d656e74a8617070726f76616ca474696572b0726571756972655f617070726f76616cab617070726f76616c5f6964d92361705f6135636261393632613937616131323465343739393464393535356662663439	{"tiers":["require_approval"],"masked":true}	{"body":["Grüße",1.5,null],"password":"[redacted]","to":"approved"}
17	1798219004552	approval.approved	13	1	\N	customer	clerk	send_email	\N	\N	\N	execute	tool:send_email	\N	\N	as agreed	\N	ap_a5cba962a97aa124e47994d9555fbf49	\N	\N	approver	\N	\N	30	0	\\xa765f153fdf2db868d530146d40a31e978ab68ddc32e89ccc5b9f050050ccece	\N	\N	{"tiers":["require_approval"]}	\N
18	1798219004558	approval.opened	13	1	\N	customer	clerk	send_email	\N	\N	\N	execute	tool:send_email	\N	\N	Tool requires approval	\N	ap_75695171b11277ba873017c3466b7410	\N	\N	\N	\N	\N	34	0	\\xdabb77ea849bc27833a3e25edd2b4b8ba55462ec9c303e836286320c8a64f5ba	\N	\N	{"tiers":["require_approval"]}	\N
19	1798219004558	tool.blocked	13	1	\N	customer	clerk	send_email	\N	d7bff7936930c49e1	escalate	execute	tool:send_email	\N	APPROVAL_REQUIRED	Tool requires approval	\N	ap_75695171b11277ba873017c3466b7410	\N	\N	\N	\N	\N	34	0	\\xaa10b1d4b29fb2e08738615db67ee784ec2ea355cad2930739b065b3d20534d7	9203116722562482876	\\xdf00000007a86465636973696f6ea8657363616c617465a4636f6465b1415050524f56414c5f5245515549524544a6726561736f6eb6546f6f6c20726571756972657320617070726f76616ca76d657373616765d9b95468652063616c6c20746f2073656e645f656d61696c20776173206e6f742072756e3a20546f6f6c20726571756972657320617070726f76616c2e2049742069732077616974696e6720666f72206120706572736f6e20746f206465636964652e2054656c6c2074686520757365722c20616e6420726574727920776974682065786163746c79207468652073616d6520617267756d656e7473206f6e6365206120706572736f6e2068617320617070726f7665642069742eab726571756972656d656e74a8617070726f76616ca474696572b0726571756972655f617070726f76616cab617070726f76616c5f6964d92361705f3735363935313731623131323737626138373330313763333436366237343130	{"tiers":["require_approval"],"masked":true}	{"body":["Grüße",1.5,null],"password":"[redacted]","to":"rejected"}
20	1798219004618	approval.rejected	13	1	\N	customer	clerk	send_email	\N	\N	\N	execute	tool:send_email	\N	\N	\N	\N	ap_75695171b11277ba873017c3466b7410	\N	\N	approver	\N	\N	35	0	\\xd950f88cf6c5a99f6c6afbf4ac97c31f8682a25a0595870099b7fcb1c474a357	\N	\N	{"tiers":["require_approval"]}	\N
21	1798219004631	approval.opened	13	1	\N	customer	clerk	send_email	\N	\N	\N	execute	tool:send_email	\N	\N	Tool requires approval	\N	ap_45afed22578d1dd139182304f04ff20e	\N	\N	\N	\N	\N	39	0	\\x1fbd01b33e4d93e30456ea34df6f60fb5a33c817fa2479d8ff3356533327999f	\N	\N	{"tiers":["require_approval"]}	\N
22	1798219004631	tool.blocked	13	1	\N	customer	clerk	send_email	\N	bdf005976b761d4f1	escalate	execute	tool:send_email	\N	APPROVAL_REQUIRED	Tool requires approval	\N	ap_45afed22578d1dd139182304f04ff20e	\N	\N	\N	\N	\N	39	0	\\x3053a1607d3746abd620cba4a0f81ff1b9a9b003484e5a715a36d3118037f895	3901797942871098185	\\xdf00000007a86465636973696f6ea8657363616c617465a4636f6465b1415050524f56414c5f5245515549524544a6726561736f6eb6546f6f6c20726571756972657320617070726f76616ca76d657373616765d9b95468652063616c6c20746f2073656e645f656d61696c20776173206e6f742072756e3a20546f6f6c20726571756972657320617070726f76616c2e2049742069732077616974696e6720666f72206120706572736f6e20746f206465636964652e2054656c6c2074686520757365722c20616e6420726574727920776974682065786163746c79207468652073616d6520617267756d656e7473206f6e6365206120706572736f6e2068617320617070726f7665642069742eab726571756972656d656e74a8617070726f76616ca474696572b0726571756972655f617070726f76616cab617070726f76616c5f6964d92361705f3435616665643232353738643164643133393138323330346630346666323065	{"tiers":["require_approval"],"masked":true}	{"body":["Grüße",1.5,null],"password":"[redacted]","to":"used"}
23	1798219004669	approval.approved	13	1	\N	customer	clerk	send_email	\N	\N	\N	execute	tool:send_email	\N	\N	\N	\N	ap_45afed22578d1dd139182304f04ff20e	\N	\N	\N	\N	\N	40	0	\\x8c77442abfd1fed1ee3513478c2fda0ff184647c80f5dcecadf38c87841bbb5a	\N	\N	{"tiers":["require_approval"]}	\N
24	1798219004684	approval.used	13	1	\N	customer	clerk	send_email	\N	\N	\N	execute	tool:send_email	\N	\N	\N	\N	ap_45afed22578d1dd139182304f04ff20e	\N	\N	\N	\N	\N	43	0	\\x45560a44f182760953f5caa8e775c39ea8e305a8609cbe84179e348bb5849ebc	\N	\N	{"tiers":["require_approval"]}	\N
25	1798219004684	tool.executed	13	1	\N	customer	clerk	send_email	1	370636de434567ea1	allow	execute	tool:send_email	\N	\N	\N	\N	ap_45afed22578d1dd139182304f04ff20e	\N	\N	\N	\N	\N	43	0	\\xc550d526203b91dce12a24c9ab7be3404abee7f335f57ddcb49ebc1ac04d7d22	3901797942871098185	\\xdf00000004a86465636973696f6ea5616c6c6f77a5636f756e7401a474696572b0726571756972655f617070726f76616cab617070726f76616c5f6964d92361705f3435616665643232353738643164643133393138323330346630346666323065	{"tiers":["require_approval"],"masked":true}	{"body":["Grüße",1.5,null],"password":"[redacted]","to":"used"}
26	1798219004748	grant.created	26	1	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	gr_53d239f8f67c61935949c376e8c4e40d	\N	\N	3000000000	USD	44	0	\\x0b4f2bdf70743ee7107b443e0e8911e02c92d45ff82b13c76f08f580ee8096ad	\N	\N	{"tiers":["large"],"tools":["*"],"agents":["*"],"uses":2,"ttl_ms":3122064000000}	\N
27	1798219004758	tool.executed	26	1	\N	\N	treasury	pay	1	fa818a94e81f53a71	allow	execute	tool:pay	\N	\N	\N	\N	\N	gr_53d239f8f67c61935949c376e8c4e40d	\N	\N	1200500000	USD	45	0	\\x8311b66e4679d9786f54d19947303e81b2df4ae8ace0b4067eaefbc160060b8e	6035086339042435799	\\xdf00000004a86465636973696f6ea5616c6c6f77a5636f756e7401a474696572a56c61726765a86772616e745f6964d92367725f3533643233396638663637633631393335393439633337366538633465343064	{"tiers":["large"]}	{"amount":1200.5}
28	1798219004789	grant.created	\N	1	revoked	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	gr_6b3e077b5da0e9a6903ce6a20a9e955e	\N	\N	\N	\N	47	0	\\x0905d352e92d7774b61e7545089dc07d55cf4f26f21c01123b32ab2107aed379	\N	\N	{"tiers":["require_approval"],"tools":["*"],"agents":["*"],"ttl_ms":3122064000000}	\N
29	1798219004894	grant.revoked	\N	1	revoked	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	gr_6b3e077b5da0e9a6903ce6a20a9e955e	\N	\N	\N	\N	49	0	\\xec7ca42d5975c7b06f076ed523271fb56a0332f1b617855c2a3788928d5a92a7	\N	\N	{"tiers":["require_approval"],"tools":["*"],"agents":["*"],"ttl_ms":3122064000000}	\N
30	1798219004905	broker.paused	\N	1	\N	\N	rogue-*	\N	\N	\N	\N	\N	\N	\N	\N	under review	\N	\N	\N	\N	operator	\N	\N	50	0	\\xecdbf82f6b7e641ff07444dfbaa0e88cdf658c28588bd04725a08909ace5193c	\N	\N	{"scope":"agent_id","value":"rogue-*"}	\N
31	1798219004957	policy.loaded	\N	2	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\\x1d6576531e966377d41749b45a2a2c97c332300590f99bfe06f15ec7b2cffefa	\N	\N	{}	\N
32	1798219004958	audit.pruned	\N	2	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\\x76bbcf54210cd1eae9b728ad74a411995a27c3b704818223345ad733feffa8c2	\N	\N	{"through":7,"hash":"d4f1628e1f8e43790671a47fdb1357ec18092dbd56a5ef988434ef7620d8798c","events":7}	\N
\.
COPY callwarden.grant_rows (id, status, request_id, session_id, tools, agents, tiers, uses, uses_left, max_amount, amount_left, currency, granted_at, expires_at, granted_by, granted_uid, note, key, attempt, sweep_after, sweep_uses, sweep_amount) FROM stdin;
gr_53d239f8f67c61935949c376e8c4e40d	active	granted	\N	["*"]	["*"]	["large"]	2	1	3000000000	1799500000	USD	1798219004748	4920283004748	\N	0	\N	26	1ae8962613ad5ebc1	\N	2	3000000000
gr_6b3e077b5da0e9a6903ce6a20a9e955e	revoked	\N	revoked	["*"]	["*"]	["require_approval"]	\N	\N	\N	\N	\N	1798219004789	4920283004789	\N	0	\N	28	1e28f9ce35b5c0821	\N	\N	\N
\.
COPY callwarden.head (format) FROM stdin;
1
\.
COPY callwarden.labels (scope, owner, label, active_through) FROM stdin;
request	browsing	web	11
session	tainted	web	9
\.
COPY callwarden.limits (id, name, shape, is_amount, load) FROM stdin;
0	max_cost_per_session		1	\N
1	spend	amount per 8 window 3122064000000 usd	1	2
2	once	calls per 32 window 0 	0	2
\.
COPY callwarden.loads (key, "time", host, policy) FROM stdin;
1	1798218984235	host	d40bea4e218cba6416b6bd1c9d489dc6a33005752b4bb17f6e2c0d7fb2d1835f
2	1798219004957	host	d40bea4e218cba6416b6bd1c9d489dc6a33005752b4bb17f6e2c0d7fb2d1835f
\.
COPY callwarden.pauses (scope, pattern, since, paused_by, note) FROM stdin;
agent_id	rogue-*	1798219004905	operator	under review
\.
COPY callwarden.policies (digest, source) FROM stdin;
d40bea4e218cba6416b6bd1c9d489dc6a33005752b4bb17f6e2c0d7fb2d1835f	deny: [delete_database]\nrequire_approval: [send_email]\nmax_calls_per_request: 3\ntools:\n  pay: {amount_arg: amount, currency: USD}\n  fetch_page: {leaves: [web]}\nrules:\n  - {name: large, when: {min_amount: 1000}, then: approval}\n  - {name: post-after-web, when: {tools: [post], labels: [web]}, then: deny}\nlimits:\n  - {name: spend, when: {tools: [pay]}, per: [agent], max_amount: 5000, currency: USD, window: 36135d}\n  - {name: once, when: {tools: [refund]}, per: [args], max_calls: 1}\napprovals: {pending_for: 36135d, valid_for: 36135d}\n
\.
COPY callwarden.requests (key, request_id) FROM stdin;
3	counted
11	browsing
13	mail
26	granted
\.
COPY callwarden.reservations (event, limit_id, counter, expires_at, amount) FROM stdin;
\.
COPY callwarden.totals (pruned_through, pruned_hash, touched_through, pending_count, pending_bytes) FROM stdin;
7	\\xd4f1628e1f8e43790671a47fdb1357ec18092dbd56a5ef988434ef7620d8798c	31	1	68
\.
ALTER TABLE ONLY callwarden.approval_args
    ADD CONSTRAINT approval_args_pkey PRIMARY KEY (key);
ALTER TABLE ONLY callwarden.approval_rows
    ADD CONSTRAINT approval_rows_id_key UNIQUE (id);
ALTER TABLE ONLY callwarden.approval_rows
    ADD CONSTRAINT approval_rows_pkey PRIMARY KEY (key);
ALTER TABLE ONLY callwarden.charges
    ADD CONSTRAINT charges_pkey PRIMARY KEY (limit_id, counter, expires_at);
ALTER TABLE ONLY callwarden.counts
    ADD CONSTRAINT counts_pkey PRIMARY KEY (request, folded);
ALTER TABLE ONLY callwarden.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (id);
ALTER TABLE ONLY callwarden.grant_rows
    ADD CONSTRAINT grant_rows_attempt_key UNIQUE (attempt);
ALTER TABLE ONLY callwarden.grant_rows
    ADD CONSTRAINT grant_rows_id_key UNIQUE (id);
ALTER TABLE ONLY callwarden.grant_rows
    ADD CONSTRAINT grant_rows_pkey PRIMARY KEY (key);
ALTER TABLE ONLY callwarden.labels
    ADD CONSTRAINT labels_pkey PRIMARY KEY (scope, owner, label);
ALTER TABLE ONLY callwarden.limits
    ADD CONSTRAINT limits_pkey PRIMARY KEY (id);
ALTER TABLE ONLY callwarden.loads
    ADD CONSTRAINT loads_pkey PRIMARY KEY (key);
ALTER TABLE ONLY callwarden.pauses
    ADD CONSTRAINT pauses_pkey PRIMARY KEY (scope, pattern);
ALTER TABLE ONLY callwarden.policies
    ADD CONSTRAINT policies_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY callwarden.requests
    ADD CONSTRAINT requests_pkey PRIMARY KEY (key);
ALTER TABLE ONLY callwarden.requests
    ADD CONSTRAINT requests_request_id_key UNIQUE (request_id);
ALTER TABLE ONLY callwarden.reservations
    ADD CONSTRAINT reservations_pkey PRIMARY KEY (event, limit_id);
CREATE INDEX approvals_by_call ON callwarden.approval_rows USING btree (binding, request_id, key);
CREATE INDEX approvals_by_expiry ON callwarden.approval_rows USING btree (status, expires_at);
CREATE INDEX approvals_by_request ON callwarden.approval_rows USING btree (request_id, key);
CREATE INDEX approvals_by_status ON callwarden.approval_rows USING btree (status, key);
CREATE INDEX charges_by_expiry ON callwarden.charges USING btree (expires_at) WHERE (expires_at < '9223372036854775807'::bigint);
CREATE INDEX events_by_request ON callwarden.events USING btree (request, id) WHERE (request IS NOT NULL);
CREATE INDEX grants_by_expiry ON callwarden.grant_rows USING btree (expires_at) WHERE (status = 'active'::text);
CREATE INDEX grants_by_request ON callwarden.grant_rows USING btree (request_id) WHERE (status = 'active'::text);
CREATE INDEX grants_by_session ON callwarden.grant_rows USING btree (session_id) WHERE (status = 'active'::text);
CREATE INDEX grants_sweeping ON callwarden.grant_rows USING btree (sweep_after) WHERE (sweep_after IS NOT NULL);
CREATE INDEX limits_by_name ON callwarden.limits USING btree (name, id);
CREATE INDEX pending_by_request ON callwarden.approval_rows USING btree (request_id, key) WHERE (status = 'pending'::text);
CREATE INDEX pending_by_session ON callwarden.approval_rows USING btree (session_id, key) WHERE (status = 'pending'::text);
CREATE OR REPLACE VIEW callwarden.limit_usage AS
 SELECT limits.name,
    charges.counter AS key,
        CASE
            WHEN (limits.is_amount = 1) THEN callwarden.in_units(sum(charges.used))
            ELSE sum(charges.used)
        END AS used
   FROM (callwarden.limits
     JOIN callwarden.charges ON ((charges.limit_id = limits.id)))
  WHERE (((limits.load IS NULL) OR (limits.load = ( SELECT max(loads.key) AS max
           FROM callwarden.loads))) AND (charges.expires_at > ( SELECT clock.now
           FROM callwarden.clock)))
  GROUP BY limits.id, charges.counter;
