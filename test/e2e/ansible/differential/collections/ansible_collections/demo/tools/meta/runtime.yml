requires_ansible: ">=2.15"
plugin_routing:
  modules:
    old_greet: { redirect: demo.tools.greet }
