- hosts: localhost
  tasks:
    - name: Misspell
      no_such_module: {}
