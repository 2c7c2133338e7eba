// Twelve accounts. Each operation spells out its own write, and some account numbers do not exist.
module ledger (input clk, input [2:0] op, input [3:0] who, input [9:0] amount, output [9:0] balance);
  reg [9:0] account [0:11];
  assign balance = account[who];
  always @(posedge clk)
    case (op)
      1: account[who] <= amount;
      2: account[who] <= account[who] + amount;
      3: if (account[who] >= amount) account[who] <= account[who] - amount;
      4: account[who] <= account[who] >> 1;
      5: account[who] <= 0;
      6: account[who] <= account[who] & amount;
    endcase
endmodule
