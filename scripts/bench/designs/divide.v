// Quotient and remainder in one tick.
module divide (input [11:0] a, input [5:0] b, output [11:0] quotient, output [5:0] rest);
  assign quotient = b == 0 ? 0 : a / b;
  assign rest = b == 0 ? 0 : a % b;
endmodule
