// A lift for floors 1 to 8, which keeps its direction while anyone waits that way.
module lift (input clk, input [8:1] pressed, input blocked, output reg [3:0] floor = 1, output open);
  reg [8:1] wanted = 0;
  reg [2:0] door = 0;
  reg rising = 1;
  reg above, below;
  integer i;
  assign open = door != 0;
  always @* begin
    {above, below} = 0;
    for (i = 1; i <= 8; i = i + 1) begin
      if (wanted[i] && i > floor) above = 1;
      if (wanted[i] && i < floor) below = 1;
    end
  end
  always @(posedge clk) begin
    wanted <= wanted | pressed;
    if (open) door <= blocked ? 5 : door - 1;
    else if (wanted[floor]) begin wanted[floor] <= 0; door <= 5; end
    else if (above && (rising || !below)) begin floor <= floor + 1; rising <= 1; end
    else if (below) begin floor <= floor - 1; rising <= 0; end
  end
endmodule
