// Runs a graph in onnxruntime-web's WebAssembly: `node in_web.js GRAPH INPUT TYPE DIMS`.
// INPUT holds the raw values. It prints the probabilities as JSON.
import { readFile } from "node:fs/promises";
import { InferenceSession, Tensor, env } from "onnxruntime-web";

const [graph, input, type, dims] = process.argv.slice(2);
env.wasm.numThreads = 1;
const session = await InferenceSession.create(await readFile(graph));
const bytes = new Uint8Array(await readFile(input));
const values = type === "uint8" ? bytes : new Float32Array(bytes.buffer);
const feeds = { [session.inputNames[0]]: new Tensor(type, values, JSON.parse(dims)) };
const { probabilities } = await session.run(feeds);
console.log(JSON.stringify([...probabilities.data]));
