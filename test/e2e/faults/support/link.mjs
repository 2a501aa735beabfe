import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { Agent, createServer, request as forward } from "node:https";
import { buffer } from "node:stream/consumers";

/** A relay on loopback in front of a local control plane's API server, which fails when it is told to. */
export class FaultyLink {
  /**
   * Asked about each request, and awaited. A number is a status to answer with. `reset` drops the connection before
   * the server has the request, and `lose-answer` after it has acted. Anything else lets the request through.
   */
  fault = (_request) => undefined;
  /** Told each status that the server itself answers with. */
  answered = (_request, _status) => {};

  #config;
  #server;
  #agent;
  #sockets = new Set();
  #silenced = new WeakSet();
  #watches = new Set();

  static async open(config) {
    const link = new FaultyLink(config);
    await once(link.#server.listen(0, "127.0.0.1"), "listening");
    return link;
  }

  constructor(config) {
    const { caFile } = config.cluster;
    const cert = readFileSync(caFile);
    this.#config = config;
    this.#agent = new Agent({ ca: cert, keepAlive: true });
    this.#server = createServer({ cert, key: readFileSync(caFile.replace(/crt$/, "key")), keepAliveTimeout: 90_000 });
    this.#server.on("request", (request, response) => this.#relay(request, response).catch(() => response.destroy()));
    this.#server.on("secureConnection", (socket) => {
      this.#sockets.add(socket.on("close", () => this.#sockets.delete(socket)));
    });
  }

  /** Writes a kubeconfig that leads through the link, or `direct` past it, and returns its path. */
  writeKubeconfig(file, namespace, { user = { token: this.#config.user.token }, direct = false } = {}) {
    const server = direct ? this.#config.cluster.server : `https://127.0.0.1:${this.#server.address().port}`;
    const kubeconfig = {
      clusters: [{ name: "link", cluster: { server, "certificate-authority": this.#config.cluster.caFile } }],
      users: [{ name: "link", user }],
      contexts: [{ name: "link", context: { cluster: "link", user: "link", namespace } }],
      "current-context": "link",
    };
    writeFileSync(file, JSON.stringify({ apiVersion: "v1", kind: "Config", ...kubeconfig }), { mode: 0o600 });
    return file;
  }

  cut() {
    for (const socket of this.#sockets) socket.destroy();
  }

  /** Leaves the connections of watches, or with `all` every one, open but without another byte. New ones work. */
  silence({ all = false } = {}) {
    for (const socket of all ? this.#sockets : this.#watches) this.#silenced.add(socket);
  }

  close() {
    this.#server.close();
    this.cut();
    this.#agent.destroy();
  }

  async #relay(request, response) {
    const { method, url, headers, socket } = request;
    const body = await buffer(request);
    const summary = { method, url, headers, body };
    const fault = await this.fault(summary);
    if (this.#silenced.has(socket)) return;
    if (fault === "reset") return response.destroy();
    if (typeof fault === "number") return refuse(response, fault);

    const upstream = forward(this.#config.cluster.server + url, { method, headers, agent: this.#agent });
    const [answer] = await once(upstream.on("error", () => {}).end(body), "response");
    this.answered(summary, answer.statusCode);
    if (fault === "lose-answer") response.destroy();
    if (this.#silenced.has(socket) || socket.destroyed) return answer.destroy();
    response.writeHead(answer.statusCode, answer.headers).flushHeaders();
    const relaying = () => !this.#silenced.has(socket);
    if (url.includes("watch=")) this.#watches.add(socket);
    answer.on("data", (chunk) => relaying() && response.write(chunk));
    answer.on("end", () => relaying() && response.end());
    answer.on("error", () => relaying() && response.destroy());
    response.on("close", () => {
      this.#watches.delete(socket);
      if (!answer.complete) answer.destroy();
    });
  }
}

function refuse(response, code) {
  response.writeHead(code, { "content-type": "application/json", ...(code === 429 && { "retry-after": "1" }) });
  response.end(JSON.stringify({ apiVersion: "v1", kind: "Status", status: "Failure", code, message: "injected" }));
}
