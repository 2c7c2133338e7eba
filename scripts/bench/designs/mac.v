// Signed multiply and accumulate.
module mac (input clk, input clear, input signed [7:0] a, input signed [7:0] b, output reg signed [19:0] sum);
  always @(posedge clk) sum <= clear ? 0 : sum + a * b;
endmodule
