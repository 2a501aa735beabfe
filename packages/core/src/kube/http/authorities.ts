import { readdir, readFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { rootCertificates } from "node:tls";
import type { Environment } from "../kubeconfig.ts";

// Where the distributions of Linux keep them.
const BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
  "/etc/pki/tls/cacert.pem",
  "/etc/ssl/ca-bundle.pem",
  "/etc/ssl/cert.pem",
];
const FOLDERS = ["/etc/ssl/certs", "/etc/pki/tls/certs"];
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** The authorities that Go would trust on this machine, and Node's own, in PEM. Node 20 cannot read the former. */
export async function readSystemAuthorities({ SSL_CERT_FILE, SSL_CERT_DIR }: Environment): Promise<string> {
  const files = SSL_CERT_FILE ? [SSL_CERT_FILE] : [...BUNDLES];
  for (const folder of SSL_CERT_DIR ? SSL_CERT_DIR.split(delimiter) : FOLDERS) {
    for (const name of await readdir(folder).catch(() => [])) files.push(join(folder, name));
  }
  const found = new Set(rootCertificates);
  for (const text of await Promise.all(files.map((file) => readFile(file, "utf8").catch(() => "")))) {
    for (const [certificate] of text.matchAll(CERTIFICATE)) found.add(certificate);
  }
  return [...found].join("\n");
}
