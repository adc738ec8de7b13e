// Faults between a client and the real broker.
import { once } from "node:events";
import { createConnection, createServer } from "node:net";
import { dirname, join } from "node:path";
import { decodeMulti, encode } from "@msgpack/msgpack";
import { connectAdmin } from "callwarden";
import { timeoutMs as patience } from "./broker.js";

/** A client that gets what `pass` makes of each reply. If that is nothing, it loses its connection. */
export async function relay(t, target, pass, timeoutMs = patience) {
  const server = createServer((client) => {
    const upstream = createConnection(target).on("error", () => client.destroy());
    client.on("close", () => upstream.destroy()).on("error", () => {});
    client.pipe(upstream);
    upstream.on("data", (reply) => {
      const passed = pass(reply);
      if (passed) client.write(passed);
      else client.destroy();
    });
  });
  const socket = join(dirname(target), `relay-${Math.random().toString(36).slice(2)}.sock`);
  await once(server.listen(socket), "listening");
  const client = connectAdmin({ socket, timeoutMs });
  t.after(() => (client.close(), server.close()));
  return client;
}

/** Tells of a failed batch that was in fact committed, for the replies that `fails` picks by count. */
export function failingStore(fails) {
  let count = 0;
  const failure = { code: "STORE_FAILED", message: "the disk failed" };
  const spoil = (reply) => (fails(count++) ? [1, reply[1], failure, null] : reply);
  return (replies) => Buffer.concat([...decodeMulti(replies)].map((reply) => encode(spoil(reply))));
}
