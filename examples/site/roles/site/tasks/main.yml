- name: Write the title
  kubernetes.core.k8s:
    definition:
      apiVersion: v1
      kind: ConfigMap
      metadata: "{{ site }}"
      data:
        TITLE: "{{ site_title | string }}"

- name: Read the admin password
  kubernetes.core.k8s_info:
    kind: Secret
    name: "{{ site.name }}"
    namespace: "{{ site.namespace }}"
  register: stored
  no_log: true

- name: Choose a password if there is none
  ansible.builtin.set_fact:
    admin_password: >-
      {{ stored.resources[0].data.PASSWORD
         | default(lookup('ansible.builtin.password', '/dev/null', length=24) | b64encode) }}
  no_log: true

- name: Write the admin password
  kubernetes.core.k8s:
    definition:
      apiVersion: v1
      kind: Secret
      metadata: "{{ site }}"
      data:
        PASSWORD: "{{ admin_password }}"
  no_log: true

- name: Deploy the web server
  kubernetes.core.k8s:
    template: deployment.yaml.j2

- name: Give it an address
  kubernetes.core.k8s:
    definition:
      apiVersion: v1
      kind: Service
      metadata: "{{ site }}"
      spec:
        selector:
          web.example.com/site: "{{ site.name }}"
        ports:
          - port: 80
