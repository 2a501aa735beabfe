- hosts: localhost
  gather_facts: false
  tasks:
    - name: Note that the finalizer ran
      ansible.builtin.shell: printf '%s\n' {{ entry | to_json | quote }} >> "$PLAY_LEDGER"
      vars:
        entry: { event: end, finalizing: true, ok: true, uid: "{{ _soak_example_com_play.metadata.uid }}" }
