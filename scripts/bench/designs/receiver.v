// A serial receiver: a start bit, eight data bits, even parity and a stop bit.
module receiver (input clk, input rst, input line, output reg [7:0] data, output reg ready, output reg fault);
  localparam IDLE = 0, START = 1, DATA = 2, PARITY = 3, STOP = 4, PERIOD = 433;
  reg [2:0] phase, count;
  reg [8:0] timer;
  reg [1:0] seen = 2'b11;
  always @(posedge clk) begin
    seen <= {seen[0], line};
    ready <= 0;
    timer <= timer == 0 ? PERIOD : timer - 1;
    if (rst) phase <= IDLE;
    else if (phase == IDLE) begin
      timer <= PERIOD / 2;
      if (!seen[1]) phase <= START;
    end else if (timer == 0)
      case (phase)
        START: begin count <= 0; phase <= seen[1] ? IDLE : DATA; end
        DATA: begin
          data <= {seen[1], data[7:1]};
          count <= count + 1;
          if (count == 7) phase <= PARITY;
        end
        PARITY: begin fault <= ^data != seen[1]; phase <= STOP; end
        default: begin ready <= seen[1]; phase <= IDLE; end
      endcase
  end
endmodule
