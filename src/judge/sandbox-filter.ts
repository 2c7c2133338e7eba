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

const [SIGUSR1, F_SETSIG, CLONE_NEWUSER, AF_VSOCK, MAP_SHARED_ANONYMOUS, ALL] = [10, 10, 0x10000000, 40, 0x21, -1];

/** Calls that are refused when one argument, under a mask, has a value. */
const REFUSED_WITH: Record<string, [numbers: number[], argument: number, mask: number, value: number]> = {
  clone: [[56, 220], 0, CLONE_NEWUSER, CLONE_NEWUSER],
  // A virtual machine's sockets to its host belong to no network namespace.
  socket: [[41, 198], 0, ALL, AF_VSOCK],
  // Such memory stays taken when no process shows it any more.
  mmap: [[9, 222], 3, MAP_SHARED_ANONYMOUS, MAP_SHARED_ANONYMOUS],
  // This signal opens Node's debugger, through which the worker's code could make the tests print any grade.
  kill: [[62, 129], 1, ALL, SIGUSR1],
  tkill: [[200, 130], 1, ALL, SIGUSR1],
  tgkill: [[234, 131], 2, ALL, SIGUSR1],
  rt_sigqueueinfo: [[129, 138], 1, ALL, SIGUSR1],
  rt_tgsigqueueinfo: [[297, 240], 2, ALL, SIGUSR1],
  pidfd_send_signal: [[424, 424], 1, ALL, SIGUSR1],
  fcntl: [[72, 25], 1, ALL, F_SETSIG],
};

const MACHINES = [
  { name: "x86_64", audit: 0xc000003e },
  { name: "aarch64", audit: 0xc00000b7 },
];

/** Classic BPF: its operations, the offsets in what it is given, and what it may answer. */
const [LOAD, AND, IF_EQUAL, IF_ANY_BIT, RETURN] = [0x20, 0x54, 0x15, 0x45, 0x06];
const [NUMBER, ARCHITECTURE, ARGUMENTS] = [0, 4, 16];
const [ALLOW, FAIL] = [0x7fff0000, 0x50000];
const X32_CALL = 0x40000000;

type Instruction = [operation: number, value: number, skipIfTrue?: number, skipIfFalse?: number];

/** The sandbox's seccomp program, or undefined on a processor that it is not written for. */
export function systemCallFilter(allowLinks: boolean): Uint8Array | undefined {
  const column = MACHINES.findIndex(({ name }) => name === machine());
  if (column < 0) return undefined;
  // Libraries take "not implemented" as the sign to fall back on an older call.
  const refuse: Instruction = [RETURN, FAIL | constants.errno.ENOSYS];
  const refuseIf = (test: number, value: number): Instruction[] => [[test, value, 0, 1], refuse];
  const calls = Object.values({ ...REFUSED, ...(allowLinks ? {} : LINKS) }).flatMap((row) => row.at(column) ?? []);
  const program: Instruction[] = [
    [LOAD, ARCHITECTURE],
    [IF_EQUAL, MACHINES[column].audit, 1, 0],
    refuse,
    [LOAD, NUMBER],
    ...refuseIf(IF_ANY_BIT, X32_CALL),
    ...calls.flatMap((call) => refuseIf(IF_EQUAL, call)),
    ...Object.values(REFUSED_WITH).flatMap(([numbers, argument, mask, value]): Instruction[] => [
      [IF_EQUAL, numbers[column], 0, 5],
      [LOAD, ARGUMENTS + 8 * argument],
      [AND, mask],
      ...refuseIf(IF_EQUAL, value),
      [RETURN, ALLOW],
    ]),
    [RETURN, ALLOW],
  ];
  const words = program.flatMap(([operation, value, yes = 0, no = 0]) => [operation | (yes << 16) | (no << 24), value]);
  return new Uint8Array(Uint32Array.from(words).buffer);
}
