- name: Use a module, an action and a filter with the names of Ansible's own
  tempfile: {}
- fail: { msg: "{{ 'x' | b64encode }}" }
