/** A select past the end and a division by zero are `x`. Left to itself, yosys would make up a value. */
const UNKNOWNS = `(* techmap_celltype = "$shiftx" *)
module bounded(A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  input [A_WIDTH-1:0] A; input [B_WIDTH-1:0] B; output [Y_WIDTH-1:0] Y;
  wire [Y_WIDTH-1:0] value, present;
  \\$shift #(.A_SIGNED(0), .B_SIGNED(B_SIGNED), .A_WIDTH(A_WIDTH), .B_WIDTH(B_WIDTH), .Y_WIDTH(Y_WIDTH))
    bits(.A(A), .B(B), .Y(value)), mask(.A({A_WIDTH{1'b1}}), .B(B), .Y(present));
  assign Y = value | ~present & {Y_WIDTH{\`UNKNOWN}};
endmodule
(* techmap_celltype = "$div $mod" *)
module guarded(A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1, _TECHMAP_CELLTYPE_ = "";
  input [A_WIDTH-1:0] A; input [B_WIDTH-1:0] B; output [Y_WIDTH-1:0] Y;
  wire [Y_WIDTH-1:0] value;
  if (A_SIGNED) assign value = _TECHMAP_CELLTYPE_ == "$div" ? $signed(A) / $signed(B) : $signed(A) % $signed(B);
  else assign value = _TECHMAP_CELLTYPE_ == "$div" ? A / B : A % B;
  assign Y = |B ? value : {Y_WIDTH{\`UNKNOWN}};
endmodule`;

/** `wreduce` leaves the result of a division at full width, and the divider is built to match. */
const NARROW_DIVISION = `(* techmap_celltype = "$div $mod" *)
module narrow(A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1, _TECHMAP_CELLTYPE_ = "";
  localparam WIDTH = (A_WIDTH > B_WIDTH ? A_WIDTH : B_WIDTH) + 1;
  input [A_WIDTH-1:0] A; input [B_WIDTH-1:0] B; output [Y_WIDTH-1:0] Y;
  wire _TECHMAP_FAIL_ = Y_WIDTH <= WIDTH;
  wire signed [WIDTH-1:0] a = {{WIDTH{A_SIGNED && A[A_WIDTH-1]}}, A}, b = {{WIDTH{B_SIGNED && B[B_WIDTH-1]}}, B};
  wire signed [WIDTH-1:0] y = _TECHMAP_CELLTYPE_ == "$div" ? a / b : a % b;
  assign Y = y;
endmodule`;

/** yosys builds adders to be quick. A tablet has no delays, and a rippling carry takes the fewest gates. */
const RIPPLE_CARRY = `(* techmap_celltype = "$lcu" *)
module _80_ripple(P, G, CI, CO);
  parameter WIDTH = 1;
  input [WIDTH-1:0] P, G; input CI; output [WIDTH-1:0] CO;
  wire [WIDTH:0] carry = {CO, CI};
  assign CO = G | P & carry[WIDTH-1:0];
endmodule`;

/**
 * Long multiplication, a row for each bit of B. yosys's own tree of adders is shaped by the names of wires, so two
 * views of one design would get multipliers that no solver can match. The sign bit of B counts negative.
 */
const ROW_MULTIPLIER = `(* techmap_celltype = "$mul" *)
module _80_rows(A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1, _TECHMAP_CONSTMSK_A_ = 0;
  input [A_WIDTH-1:0] A; input [B_WIDTH-1:0] B; output [Y_WIDTH-1:0] Y;
  // The rows of a constant's zeros cost nothing.
  localparam SWAP = &_TECHMAP_CONSTMSK_A_, N = SWAP ? B_WIDTH : A_WIDTH, ROWS = SWAP ? A_WIDTH : B_WIDTH;
  wire [N-1:0] a = SWAP ? B : A;
  wire [ROWS-1:0] b = SWAP ? A : B, low;
  wire [N*(ROWS+1)-1:0] high;
  assign high[N-1:0] = 0;
  genvar i;
  for (i = 0; i < ROWS; i = i + 1) begin : row
    wire [N:0] sum = {A_SIGNED && high[N*i+N-1], high[N*i +: N]}, term = {A_SIGNED && a[N-1], a} & {N+1{b[i]}};
    if (A_SIGNED && i == ROWS - 1) assign {high[N*(i+1) +: N], low[i]} = sum - term;
    else assign {high[N*(i+1) +: N], low[i]} = sum + term;
  end
  assign Y = {{Y_WIDTH{A_SIGNED && high[N*(ROWS+1)-1]}}, high[N*ROWS +: N], low};
endmodule`;

/** The files that our `techmap` commands name. */
export const MAPS = {
  "unknowns.v": UNKNOWNS,
  "division.v": NARROW_DIVISION,
  "arithmetic.v": `${RIPPLE_CARRY}\n${ROW_MULTIPLIER}`,
};
