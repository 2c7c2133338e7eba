// The task's two function tools. Each reads its arguments as JSON on standard input, and prints its result.
import { argv, stdin, stdout } from "node:process";
import { json } from "node:stream/consumers";

const tools = {
  list_primes({ below }) {
    const primes = [];
    for (let n = 2; n < below; n++) if (primes.every((prime) => n % prime)) primes.push(n);
    return primes;
  },
  add: ({ numbers }) => numbers.reduce((sum, number) => sum + number, 0),
};

stdout.write(JSON.stringify(tools[argv[2]](await json(stdin))));
