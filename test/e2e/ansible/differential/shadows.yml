- hosts: localhost
  roles: [shadow]
