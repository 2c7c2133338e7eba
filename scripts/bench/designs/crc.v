// CRC-32, a byte at a time.
module crc (input clk, input start, input [7:0] data, output [31:0] check);
  reg [31:0] kept = -1;
  reg [31:0] next;
  integer i;
  assign check = ~kept;
  always @* begin
    next = kept;
    for (i = 0; i < 8; i = i + 1) next = next >> 1 ^ (next[0] ^ data[i] ? 32'hedb88320 : 0);
  end
  always @(posedge clk) kept <= start ? -1 : next;
endmodule
