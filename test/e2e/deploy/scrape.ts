import { once } from "node:events";
import { get } from "node:https";
import { text } from "node:stream/consumers";
import type { TLSSocket } from "node:tls";

/** Asks for /metrics over HTTPS on loopback, as a scraper that does not verify the certificate does. */
export async function scrape(port: number, token?: string) {
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  const options = { headers, rejectUnauthorized: false, agent: false };
  const [response] = await once(get(`https://127.0.0.1:${port}/metrics`, options), "response");
  const subject = (response.socket as TLSSocket).getPeerCertificate().subject.CN;
  return { status: response.statusCode, subject, body: await text(response) };
}
