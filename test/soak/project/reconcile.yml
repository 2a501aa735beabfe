- hosts: localhost
  gather_facts: false
  tasks:
    - name: Note the run
      ansible.builtin.shell: printf '%s\n' {{ entry | to_json | quote }} >> "$PLAY_LEDGER"
      vars:
        entry:
          { event: start, name: "{{ ansible_operator_meta.name }}", uid: "{{ _soak_example_com_play.metadata.uid }}" }
    - name: Copy the value
      kubernetes.core.k8s:
        definition:
          apiVersion: v1
          kind: ConfigMap
          metadata: "{{ ansible_operator_meta }}"
          data: "{{ {'value': value | string} }}"
