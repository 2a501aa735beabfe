import { execa } from "execa";

// Ansible depends on Python's cryptography, so the test tools have it; Node cannot sign certificates.
const SCRIPT = `
import datetime, ipaddress, sys
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization as s
from cryptography.hazmat.primitives.asymmetric import ec
key = ec.generate_private_key(ec.SECP256R1())
name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, sys.argv[1])])
now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), now - day, now + day)
loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
print(builder.add_extension(loopback, False).sign(key, hashes.SHA256()).public_bytes(s.Encoding.PEM).decode())
print(key.private_bytes(s.Encoding.PEM, s.PrivateFormat.PKCS8, s.NoEncryption()).decode())
`;

/** For 127.0.0.1. */
export async function selfSignedCertificate(commonName = "test") {
  const [cert, key] = (await execa("python", ["-c", SCRIPT, commonName])).stdout.split("\n\n");
  return { cert, key };
}
