import { once } from "node:events";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { beforeAll, describe, test } from "vitest";
import { ENGINES, rig } from "./rig.ts";

const files = {
  // The first source is of no use to any plugin.
  "inventory/broken": "[unclosed",
  "inventory/local.yml": "plugin: from_path",
  "ansible.cfg": "[defaults]\ninventory_plugins = ./plugins",
  "plugins/from_path.py": `import os, sys
from ansible.plugins.inventory import BaseInventoryPlugin
class InventoryModule(BaseInventoryPlugin):
    NAME = "from_path"
    def parse(self, inventory, loader, path, cache=True):
        inventory.add_host("localhost")
        variables = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable, "cwd": os.getcwd()}
        for name, value in variables.items():
            inventory.set_variable("localhost", name, value)`,
  "roles/site/library/call_api.py": `import contextlib
from ansible.module_utils.basic import AnsibleModule
from kubernetes import client, config, stream
module = AnsibleModule({})
config.load_kube_config()
api = client.CoreV1Api()
api.list_namespace(_preload_content=False)
with contextlib.suppress(client.ApiException):
    stream.stream(api.connect_get_namespaced_pod_exec, "web", "shop")
module.deprecate("call_api is old", version="99", collection_name="shop.tools")
module.exit_json()`,
  "roles/site/tasks/main.yml": `- include_tasks: "{{ case }}.yml" # and observedGeneration`,
  "roles/site/tasks/calls.yml": `
    - { call_api: {}, when: ports }
    - { call_api: {}, environment: { http_proxy: "{{ lookup('env', 'HTTP_PROXY') }}", no_proxy: elsewhere } }
    - { uri: { url: "http://outside.invalid/page" }, when: ports | length }
    - name: Show
      debug:
        msg:
          cwd: "{{ cwd }}"
          ports: "{{ ports | list }}"
          exceptions: "{{ lookup('env', 'NO_PROXY') }}"
          password: "{{ lookup('password', 'password') }}"`,
  "roles/site/tasks/failures.yml": `
    - ignore_errors: true
      block:
        - { name: Large, shell: &large "head -c 400000 /dev/zero | tr '\\\\0' x; echo no room >&2; exit 1" }
        - { name: Large item, shell: *large, loop: [1] }
        - { name: Patient, set_fact: { a: 1 }, until: false, retries: 2, delay: 0 }
    - { debug: {}, when: "{{ case }}" }`,
};

/** Notes each request, and agrees to none that asks for another protocol. */
async function serve(paths) {
  const refuse = (request, socket) => paths.push(request.url) && socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
  const server = createServer((request, response) => paths.push(request.url) && response.end("{}"));
  await once(server.on("upgrade", refuse).on("connect", refuse).listen(0, "127.0.0.1").unref(), "listening");
  return server.address().port;
}

const SETUPS = [...ENGINES.map((engine) => [engine, "bin"]), ["warm", "ansible-newest/bin"]];

describe.concurrent.each(SETUPS)("a role on the %s engine, with the Ansible in %s", (engine, bin) => {
  const [called, proxied] = [[], []];
  let ansible: Awaited<ReturnType<typeof rig>>;
  beforeAll(async () => {
    const env = {
      HTTP_PROXY: `http://127.0.0.1:${await serve(proxied)}`,
      NO_PROXY: ".svc",
      PATH: join(import.meta.dirname, "../../../.tools", bin) + delimiter + process.env.PATH,
      ANSIBLE_ALLOW_BROKEN_CONDITIONALS: "true",
      ANSIBLE_INVENTORY: "inventory",
      ANSIBLE_CONFIG: "ansible.cfg",
    };
    ansible = await rig({ files, watch: { role: "site" }, env, settings: { engine } });
    return ansible.close;
  });

  test("keeps its files, calls the API past a site's proxy, and is warned once of each thing", async ({ expect }) => {
    const cluster = { server: `http://localhost:${await serve(called)}` };
    const contexts = [{ name: "a", context: { cluster: "a" } }];
    ansible.write("config", JSON.stringify({ clusters: [{ name: "a", cluster }], contexts, "current-context": "a" }));
    const input = {
      spec: { case: "calls", ports: { 80: "{{ a }}", 443: "b" } },
      metadata: { name: "shop", uid: "1" },
      kubeconfig: join(ansible.projectDir, "config"),
    };
    const first = await ansible.run(input);
    expect(first.outcome).toMatchObject({ ok: true });
    const cwd = join(ansible.folderOf("shop"), "project");
    expect(first.result("Show").msg).toMatchObject({ cwd, ports: ["443", "80"], exceptions: ".svc" });
    expect([called.length, proxied]).toEqual([4, ["http://outside.invalid/page"]]);

    const warningsOf = ({ lines }) => lines.filter(({ level }) => level === "warn").map(({ message }) => message);
    const count = (pattern) => warningsOf(first).filter((message) => pattern.test(message)).length;
    const unparsed = /Unable to parse \/\S+\/shop\/inventory\/broken as an inventory source$/;
    expect([/Jinja in the spec/, unparsed, /call_api is old.*99/].map(count)).toEqual([1, 1, 1]);
    expect(count(/Conditional result/)).toBe(1);

    const second = await ansible.run(input);
    expect(second.result("Show").msg).toEqual(first.result("Show").msg);
    expect(warningsOf(second)).toEqual([]);
    expect(ansible.runner.usesObservedGeneration).toBe(true);
  });

  test("says why tasks failed that do not say so themselves", async ({ expect }) => {
    const { outcome, lines } = await ansible.run({ spec: { case: "failures" } });
    expect(lines.filter(({ ignored }) => ignored).map(({ error }) => error)).toEqual([
      expect.stringMatching(/^[^:]*non-zero return code\.?: no room$/),
      expect.stringMatching(/^One or more items failed: [^:]*non-zero return code\.?: no room$/),
      "gave up after 2 retries",
    ]);
    expect(outcome.message).toMatch(/^Under markUnsafe.*`markUnsafe: false`.*failures\.yml:\d/s);
  });
});
