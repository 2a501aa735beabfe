- hosts: localhost
  vars:
    fruit: [apple, pear, "żółć 東京"]
  handlers:
    - name: Answer
      ansible.builtin.command: echo handled
  tasks:
    - name: Loop over a module
      ansible.builtin.command: echo {{ item }}
      loop: "{{ fruit }}"
      when: item != "pear"
      register: echoed
      notify: Answer
    - ansible.builtin.meta: flush_handlers
    - name: Use what was registered
      ansible.builtin.debug:
        msg: "{{ echoed.results | selectattr('stdout', 'defined') | map(attribute='stdout') | list }}"
    - block:
        - name: Fail in a block
          ansible.builtin.shell: echo out; echo err >&2; exit 3
      rescue:
        - name: Rescue
          ansible.builtin.debug: { msg: "{{ ansible_failed_result.rc }}" }
      always:
        - name: Always
          ansible.builtin.set_fact: { tidied: true }
    - name: Include with a loop
      ansible.builtin.include_tasks: included.yml
      loop: [1, 2]
    - name: Retry until it holds
      ansible.builtin.debug: { msg: again }
      register: tries
      until: tries.attempts | default(0) >= 1
      retries: 3
      delay: 0
    - name: Pretend
      ansible.builtin.command: "false"
      check_mode: true
    - name: Keep a secret
      ansible.builtin.command: echo hunter2
      no_log: true
    - name: Wait
      ansible.builtin.pause: { seconds: 1 }
    - name: Run out of time
      ansible.builtin.command: sleep 3
      timeout: 1
      ignore_errors: true
    - name: Run in the background
      ansible.builtin.command: echo late
      async: 60
      poll: 1
    - name: Read a variable that is not there
      ansible.builtin.debug: { msg: "{{ missing }}" }
      ignore_errors: true
    - name: Fail for good
      ansible.builtin.fail: { msg: "the end, {{ tidied }}" }
