import { generate } from "selfsigned";

type KeyPair = { cert: string; key: string };

/** For 127.0.0.1 and `api.invalid`. It signs itself unless there is a `signer`, and can sign others. */
export async function makeCertificate(commonName = "test", signer?: KeyPair): Promise<KeyPair> {
  const altNames = [
    { type: 7, ip: "127.0.0.1" },
    { type: 2, value: "api.invalid" },
  ];
  const extensions = [
    { name: "basicConstraints", cA: true },
    { name: "subjectAltName", altNames },
  ];
  const options = { keyType: "ec", algorithm: "sha256", extensions, ca: signer };
  const { cert, private: key } = await generate([{ name: "commonName", value: commonName }], options);
  return { cert, key };
}
