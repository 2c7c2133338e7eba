// A queue of sixteen bytes, with an asynchronous reset.
module fifo (
    input clk, input rst_n, input push, input pop, input [7:0] data,
    output [7:0] front, output empty, output full
);
  reg [7:0] slot [0:15];
  reg [4:0] head, tail;
  assign front = slot[head[3:0]];
  assign empty = head == tail;
  assign full = head == (tail ^ 5'b10000);
  always @(posedge clk) if (push && !full) slot[tail[3:0]] <= data;
  always @(posedge clk or negedge rst_n)
    if (!rst_n) {head, tail} <= 0;
    else begin
      if (push && !full) tail <= tail + 1;
      if (pop && !empty) head <= head + 1;
    end
endmodule
