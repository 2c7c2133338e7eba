// An eight-bit processor with eight registers.
module cpu (
    input clk, input rst, input [15:0] word, input [7:0] loaded,
    output reg [7:0] pc, output [7:0] address, output [7:0] stored, output store
);
  reg [7:0] r [0:7];
  reg zero;
  wire [3:0] op = word[15:12];
  wire [2:0] d = word[10:8], s = word[6:4], t = word[2:0];
  assign address = r[s], stored = r[t], store = op == 11;
  always @(posedge clk)
    if (rst) begin
      pc <= 8'h10;
      zero <= 1;
    end else begin
      pc <= pc + 1;
      case (op)
        0: r[d] <= word[7:0];
        1: r[d] <= r[s] + r[t];
        2: r[d] <= r[s] - r[t];
        3: r[d] <= r[s] & r[t];
        4: r[d] <= r[s] | r[t];
        5: r[d] <= r[s] ^ r[t];
        6: r[d] <= r[s] << t;
        7: r[d] <= $signed(r[s]) >>> 1;
        8: r[d] <= r[s] < r[t];
        9: zero <= r[s] == r[t];
        10: r[d] <= loaded;
        12: pc <= word[7:0];
        13: if (zero) pc <= word[7:0];
        14: begin r[d] <= pc; pc <= r[s]; end
        15: r[d] <= r[s] * r[t];
      endcase
    end
endmodule
