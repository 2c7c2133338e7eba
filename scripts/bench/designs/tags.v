// The tags of a two-way cache, which replaces the way that was used longer ago.
module tags (input clk, input look, input [7:0] address, output hit);
  reg [5:0] tag [0:3][0:1];
  reg [1:0] valid [0:3];
  reg [3:0] older;
  wire [1:0] set = address[1:0];
  wire [1:0] match = valid[set] & {tag[set][1] == address[7:2], tag[set][0] == address[7:2]};
  wire way = hit ? match[1] : older[set];
  assign hit = |match;
  always @(posedge clk)
    if (look) begin
      tag[set][way] <= address[7:2];
      valid[set] <= valid[set] | 2'b01 << way;
      older[set] <= !way;
    end
endmodule
