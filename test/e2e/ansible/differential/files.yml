- hosts: localhost
  gather_facts: true
  gather_subset: ["!all", "!min", python, platform]
  vars:
    vaulted: !vault |
      $ANSIBLE_VAULT;1.1;AES256
      35393835383266306134313061306636663663326338616462396434316635366438653462616637
      6233633737643964646433613362383061656537653632380a366436353631353535356166356333
      36616239633934396539343334623831323234636533333363636635636532343734363962333838
      3235343638643665340a313464646633363161336164326137326562363161393531663963393362
      3933
  tasks:
    - name: Use facts, a vault and ansible.cfg
      ansible.builtin.debug:
        msg:
          - "{{ ansible_facts.python.executable == ansible_playbook_python }}"
          - "{{ lookup('config', 'DEFAULT_FORKS') }}"
          - "{{ vaulted }}"
    - name: Make a folder
      ansible.builtin.tempfile: { state: directory }
      register: folder
    - name: Render a template
      ansible.builtin.template: { src: page.j2, dest: "{{ folder.path }}/page", mode: "0640" }
      diff: true
    - name: Edit it
      ansible.builtin.lineinfile: { path: "{{ folder.path }}/page", line: "{{ vaulted }}" }
    - name: Look things up
      ansible.builtin.debug:
        msg:
          - "{{ lookup('file', folder.path + '/page') }}"
          - "{{ lookup('pipe', 'echo piped') }}"
          - "{{ lookup('env', 'FROM_OPERATOR') }}"
          - "{{ lookup('demo.tools.kubeconfig') == lookup('env', 'KUBECONFIG') }}"
          - "{{ 'a\\b' | regex_replace('a', 'x') | shout }}"
          - "{{ 100 | random(seed='fixed') }}"
    - name: Remove the folder
      ansible.builtin.file: { path: "{{ folder.path }}", state: absent }
    - block:
        - name: Search the default roles path
          ansible.builtin.include_role: { name: missing }
      rescue:
        - ansible.builtin.debug: { msg: not found }
