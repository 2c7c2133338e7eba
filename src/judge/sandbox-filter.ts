import { constants, machine } from "node:os";

/** The system calls that are refused, by their numbers on x86-64 and on ARM64. */
const REFUSED = {
  // A namespace of its own would let a program mount a file system of any size.
  unshare: [272, 97],
  setns: [308, 268],
  clone3: [435, 435],
  // Memory and disk that belong to no process, or that are taken faster than they can be measured.
  memfd_create: [319, 279],
  memfd_secret: [447, 447],
  shmget: [29, 194],
  msgget: [68, 186],
  semget: [64, 190],
  fallocate: [285, 47],
  // The user's keys in the kernel.
  add_key: [248, 217],
  request_key: [249, 218],
  keyctl: [250, 219],
  // The worker's code must not steer the judge's tests that started it.
  ptrace: [101, 117],
  process_vm_readv: [310, 270],
  process_vm_writev: [311, 271],
  pidfd_getfd: [438, 438],
  // It makes calls that this filter would not see.
  io_uring_setup: [425, 425],
};

/** Refused where we read what a program writes: it could swap in a link or a pipe between our check and our read. */
const LINKS = { symlink: [88], symlinkat: [266, 36], mknod: [133], mknodat: [259, 33] };

const MACHINES = [
  { name: "x86_64", audit: 0xc000003e, clone: 56, socket: 41 },
  { name: "aarch64", audit: 0xc00000b7, clone: 220, socket: 198 },
];

/** Classic BPF: its operations, the offsets in what it is given, and what it may answer. */
const [LOAD, IF_EQUAL, IF_ANY_BIT, RETURN] = [0x20, 0x15, 0x45, 0x06];
const [NUMBER, ARCHITECTURE, FIRST_ARGUMENT] = [0, 4, 16];
const [ALLOW, FAIL] = [0x7fff0000, 0x50000];
const [X32_CALL, CLONE_NEWUSER, AF_VSOCK] = [0x40000000, 0x10000000, 40];

type Instruction = [operation: number, value: number, skipIfTrue?: number, skipIfFalse?: number];

/** The sandbox's seccomp program, or undefined on a processor that it is not written for. */
export function systemCallFilter(allowLinks: boolean): Uint8Array | undefined {
  const column = MACHINES.findIndex(({ name }) => name === machine());
  if (column < 0) return undefined;
  const { audit, clone, socket } = MACHINES[column];
  // Libraries take "not implemented" as the sign to fall back on an older call.
  const refuse: Instruction = [RETURN, FAIL | constants.errno.ENOSYS];
  const refuseIf = (test: number, value: number): Instruction[] => [[test, value, 0, 1], refuse];
  const refuseWith = (call: number, test: number, argument: number): Instruction[] => [
    [IF_EQUAL, call, 0, 4],
    [LOAD, FIRST_ARGUMENT],
    ...refuseIf(test, argument),
    [RETURN, ALLOW],
  ];
  const calls = Object.values({ ...REFUSED, ...(allowLinks ? {} : LINKS) }).flatMap((row) => row.at(column) ?? []);
  const program: Instruction[] = [
    [LOAD, ARCHITECTURE],
    [IF_EQUAL, audit, 1, 0],
    refuse,
    [LOAD, NUMBER],
    ...refuseIf(IF_ANY_BIT, X32_CALL),
    ...calls.flatMap((call) => refuseIf(IF_EQUAL, call)),
    ...refuseWith(clone, IF_ANY_BIT, CLONE_NEWUSER),
    // A virtual machine's sockets to its host belong to no network namespace.
    ...refuseWith(socket, IF_EQUAL, AF_VSOCK),
    [RETURN, ALLOW],
  ];
  const words = program.flatMap(([operation, value, yes = 0, no = 0]) => [operation | (yes << 16) | (no << 24), value]);
  return new Uint8Array(Uint32Array.from(words).buffer);
}
