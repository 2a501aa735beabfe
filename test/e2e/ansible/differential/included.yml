- name: Be included
  ansible.builtin.debug: { msg: "round {{ item }}" }
