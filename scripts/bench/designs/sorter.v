// Sorts five six-bit numbers.
module sorter (input [29:0] given, output reg [29:0] sorted);
  integer pass, i;
  always @* begin
    sorted = given;
    for (pass = 0; pass < 5; pass = pass + 1)
      for (i = pass % 2; i < 4; i = i + 2)
        if (sorted[6*i +: 6] > sorted[6*i+6 +: 6]) sorted[6*i +: 12] = {sorted[6*i +: 6], sorted[6*i+6 +: 6]};
  end
endmodule
