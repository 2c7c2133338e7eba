// The arithmetic of a 32-bit processor.
module alu (input [3:0] op, input [31:0] a, input [31:0] b, output reg [31:0] y);
  always @*
    case (op)
      0: y = a + b;
      1: y = a - b;
      2: y = a << b[4:0];
      3: y = a >> b[4:0];
      4: y = $signed(a) >>> b[4:0];
      5: y = $signed(a) < $signed(b);
      6: y = a < b;
      7: y = a ^ b;
      8: y = a | b;
      default: y = a & b;
    endcase
endmodule
