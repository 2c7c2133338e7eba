// Grants one of eight requests in turn, and cuts off any that holds on for too long.
module arbiter (input clk, input rst, input [7:0] request, output reg [7:0] grant);
  reg [2:0] last, at, chosen;
  reg [3:0] held;
  integer i;
  always @* begin
    chosen = last;
    for (i = 7; i >= 1; i = i - 1) begin
      at = last + i;
      if (request[at]) chosen = at;
    end
    if (request[last] && held != 11) chosen = last;
    grant = request & 8'd1 << chosen;
  end
  always @(posedge clk)
    if (rst) begin last <= 7; held <= 0; end
    else begin last <= chosen; held <= chosen == last && held != 11 ? held + 1 : 0; end
endmodule
