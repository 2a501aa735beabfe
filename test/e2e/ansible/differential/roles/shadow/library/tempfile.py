from ansible.module_utils.basic import AnsibleModule

AnsibleModule({}).exit_json(shadowed=True)
