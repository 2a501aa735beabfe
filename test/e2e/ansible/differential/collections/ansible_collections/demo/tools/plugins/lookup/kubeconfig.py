import os

from ansible.plugins.lookup import LookupBase

KUBECONFIG = os.environ["KUBECONFIG"]


class LookupModule(LookupBase):
    def run(self, terms, variables=None, **kwargs):
        return [KUBECONFIG]
