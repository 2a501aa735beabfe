# A base image in place of ansible-operator's. From the repository's root:
#   docker build -f deploy/Dockerfile -t coxswain:latest .
ARG NODE=node:24-trixie-slim

FROM ${NODE} AS build
WORKDIR /source
COPY . .
RUN npm ci --ignore-scripts --no-audit --no-fund && npm run build --workspace coxswain

FROM ${NODE}
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates python3-venv tini \
 && rm -rf /var/lib/apt/lists/* \
 && ln -s /usr/bin/tini /tini

# Of the collections in the `ansible` package, only kubernetes.core is kept.
ENV PATH=/opt/python/bin:${PATH} PIP_NO_CACHE_DIR=1
RUN python3 -m venv /opt/python \
 && pip install ansible-core==2.18.19 ansible-runner==2.4.3 kubernetes==34.1.0 jsonpatch==1.33 \
 && pip install --no-deps --no-compile --target /tmp/all ansible==11.13.0 \
 && mkdir -p /usr/share/ansible/collections/ansible_collections \
 && mv /tmp/all/ansible_collections/kubernetes /usr/share/ansible/collections/ansible_collections/ \
 && rm -rf /tmp/all

COPY --from=build /source/apps/operator/package.json /opt/coxswain/
COPY --from=build /source/apps/operator/dist /opt/coxswain/dist

# The root group owns the home, since a platform that picks the user's ID puts it in that group.
ENV HOME=/opt/ansible USER=ansible USER_NAME=ansible USER_UID=1001
RUN ln -s /opt/coxswain/dist/cli.js /usr/local/bin/coxswain \
 && ln -s /opt/coxswain/dist/cli.js /usr/local/bin/ansible-operator \
 && mkdir -p /etc/ansible ${HOME}/.ansible/tmp \
 && echo 'localhost ansible_connection=local' > /etc/ansible/hosts \
 && printf '[defaults]\nroles_path = /opt/ansible/roles\n' > /etc/ansible/ansible.cfg \
 && echo "ansible:x:1001:0::${HOME}:/usr/sbin/nologin" >> /etc/passwd \
 && chown -R 1001:0 ${HOME} \
 && chmod -R ug+rwx ${HOME}

WORKDIR ${HOME}
USER 1001
ENTRYPOINT ["/tini", "--", "/usr/local/bin/ansible-operator", "run", "--watches-file=./watches.yaml"]
