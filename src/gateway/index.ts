export { RequestError } from "../errors.ts";
export { DEFAULT_DATA } from "../files/data.ts";
export { localSessions, type Sessions, type StepReply } from "../govern/sessions.ts";
export {
  type AnchorReader,
  auditTraceFile,
  chainToAnchor,
  checkTraceFile,
  type TraceAudit,
  type TraceCheck,
} from "../journal/audit.ts";
export { describeExplanation } from "../journal/describe.ts";
export { explainSession, type SessionExplanation } from "../journal/explain.ts";
export { digestOf, type Provenance } from "../journal/hash-chain.ts";
export { type Journal, type JournalOptions, openJournal } from "../journal/journal.ts";
export { type JournalReader, readJournal, type SessionSummary } from "../journal/reader.ts";
export type { Evidence, OpenRequest, SessionEvent, StepRequest } from "../journal/records.ts";
export { type JournalRecord, payObstacle } from "../journal/session.ts";
export type { Flaw, HashChain } from "../journal/trace-chain.ts";
export { backUpJournal, pruneJournal } from "../journal/upkeep.ts";
export { readSessionFile, type SessionFile } from "../judge/session-file.ts";
export { findGateway, type GatewayAddress } from "./call.ts";
export { attachChain, type GatewayChain } from "./chain.ts";
export { type GatewayClient, gatewayClient } from "./client.ts";
export { type Server, serveJournal, type ServerOptions } from "./server.ts";
export { openSessionStore, resolveCalls } from "./store.ts";
export { createWitness, type Witness } from "./witness.ts";
