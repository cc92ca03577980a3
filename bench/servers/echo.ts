// A program that reads each gRPC call and answers it with as many bytes as its argument says. It prints its address.
import { createServer } from "node:http2";
import type { AddressInfo } from "node:net";
import { grpcFrame } from "../client/grpc.js";

const reply = grpcFrame(Buffer.alloc(Number(process.argv[2])));

const server = createServer().on("stream", (stream) => {
  stream.on("end", () => {
    stream.respond({ ":status": 200, "content-type": "application/grpc" }, { waitForTrailers: true });
    stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": "0" }));
    stream.end(reply);
  });
  stream.resume();
});

server.listen(0, "127.0.0.1", () => console.log(`127.0.0.1:${(server.address() as AddressInfo).port}`));
