- name: Prepare a team's namespace
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Limit its pods
      kubernetes.core.k8s:
        definition:
          apiVersion: v1
          kind: ResourceQuota
          metadata:
            name: team
            namespace: "{{ ansible_operator_meta.name }}"
          spec:
            hard:
              pods: "{{ pod_limit | string }}"
