from ansible.module_utils.basic import AnsibleModule

from ..module_utils.words import GREETING

module = AnsibleModule({"name": {"required": True}, "password": {"no_log": True}})
module.warn("a warning")
module.exit_json(msg=f"{GREETING} {module.params['name']} {module.params['password']}")
