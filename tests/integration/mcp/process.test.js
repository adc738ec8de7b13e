import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { closeSync, openSync, readFileSync } from "node:fs";
import { describe, test } from "node:test";

import { CALLWARDEN, eventually } from "./broker.js";
import { bareHost, here, proxyArgs } from "./hosts.js";

const NO_BROKER = { socket: here("no-broker.sock") };
const guarding = (...server) => proxyArgs(NO_BROKER, [], server);
const shell = (t, script) => bareHost(t, guarding("sh", "-c", script));

function isGone(pid) {
  try {
    return readFileSync(`/proc/${pid}/stat`, "utf8").includes(") Z ");
  } catch {
    return true;
  }
}

describe("the server's process", { concurrency: true }, () => {
  test("its output, stderr and status pass through", async (t) => {
    const host = shell(t, "echo not json; echo oops >&2; printf last; exit 7");
    assert.deepEqual(await host.closed, [7, null]);
    assert.deepEqual([await host.line(), await host.line(), host.stderr], ["not json", "last", "oops\n"]);
  });

  test("all that it wrote arrives, however late the host reads", async (t) => {
    const host = shell(t, "head -c 20000000 /dev/zero | tr '\\0' x; echo; echo end");
    assert.equal((await host.line()).length, 20_000_000);
    assert.equal(await host.line(), "end");
  });

  test("a line over 256 MiB is dropped, and the next arrives", async (t) => {
    const host = shell(t, `head -c ${(256 << 20) + 1} /dev/zero; echo; echo next`);
    assert.equal(await host.line(), "next");
    await host.closed;
    assert.match(host.stderr, /256 MiB/);
  });

  for (const signal of ["HUP", "INT", "TERM", "USR1"]) {
    test(`it gets SIG${signal}`, async (t) => {
      const host = shell(t, `trap 'exit 9' ${signal}; echo ready; while :; do sleep 0.1; done`);
      await host.line();
      host.proxy.kill(`SIG${signal}`);
      assert.deepEqual(await host.closed, [9, null]);
    });
  }

  test("the signal that ends it ends the proxy", async (t) => {
    assert.deepEqual(await shell(t, "kill -TERM $$").closed, [null, "SIGTERM"]);
    assert.deepEqual(await shell(t, "kill -PIPE $$").closed, [null, "SIGPIPE"]);
  });

  for (const [when, end] of Object.entries({
    "it exits": (host) => host.send({ method: "go" }),
    "the proxy is killed": (host) => host.proxy.kill("SIGKILL"),
    "it ignores the end of input and SIGTERM": (host) => host.proxy.stdin.end(),
  })) {
    test(`nothing is left behind when ${when}`, async (t) => {
      const host = shell(t, "trap '' TERM; sleep 600 & echo $$ $!; read -r line || wait");
      const pids = (await host.line()).split(" ");
      assert.ok(!pids.some(isGone));
      end(host);
      await host.closed;
      await eventually(() => pids.every(isGone));
    });
  }
});

test("input may come from a file", () => {
  const input = openSync("/dev/null");
  const { status, stdout } = spawnSync(CALLWARDEN, guarding("wc", "-c"), {
    stdio: [input],
    encoding: "utf8",
  });
  closeSync(input);
  assert.deepEqual([status, stdout], [0, "0\n"]);
});

test("a mistake in the command line is named", () => {
  for (const [args, status, cause] of [
    [guarding("no-such-server"), 127, /no-such-server: No such file/],
    [guarding(here("package.json")), 126, /Permission denied/],
    [guarding(), 2, /SERVER/],
    [proxyArgs(NO_BROKER, ["--wait", "soon"], ["cat"]), 2, /--wait/],
    [proxyArgs(NO_BROKER, ["--prefix", "my files"], ["cat"]), 2, /--prefix/],
    [proxyArgs(NO_BROKER, ["--agent", ""], ["cat"]), 2, /--agent/],
  ]) {
    const result = spawnSync(CALLWARDEN, args, { encoding: "utf8" });
    assert.deepEqual([result.status, result.stdout], [status, ""], args.join(" "));
    assert.match(result.stderr, cause);
  }
});
