import type { Plugin } from "esbuild";

/** Modules of the AWS SDK, by the end of their path, that do nothing for our clients in Lambda, and their stand-ins. */
const STAND_INS: Readonly<Record<string, string>> = {
  // The runtime hands its clients the credentials in Lambda's environment variables.
  "credential-provider-node/dist-es/index.js": `export const defaultProvider = () => () => {
    throw new Error("stepline's own AWS clients take their credentials from the environment.");
  };`,
  // Lambda has no ~/.aws folder.
  "shared-ini-file-loader/loadSharedConfigFiles.js": `export { CONFIG_PREFIX_SEPARATOR } from "./constants";
    export const loadSharedConfigFiles = async () => ({ configFile: {}, credentialsFile: {} });`,
  // Nor has it an instance metadata service.
  "regionConfig/getInstanceMetadataRegion.js": "export const getInstanceMetadataRegion = async () => undefined;",
  // Only DescribeEndpoints fills this cache, and no command of ours asks for endpoint discovery.
  "endpoint-cache/dist-es/EndpointCache.js": "export class EndpointCache {}",
  // Node always has its own SHA-256.
  "sha256/Sha256Js.js": "export const Sha256Js = undefined;",
  // The warning is about Node versions older than the one that we deploy.
  "client/emitWarningIfUnsupportedVersion.js":
    "export const state = {}; export const emitWarningIfUnsupportedVersion = () => {};",
};

/** What only S3 and streaming operations use, and so can be left out beside DynamoDB's client. */
const DYNAMODB_STAND_INS: Readonly<Record<string, string>> = {
  "submodules/event-streams/index.js": "export {};",
  // Merely asking whether a response is a web stream makes Node load them.
  "util-stream/stream-type-check.js": "export const isReadableStream = () => false; export const isBlob = () => false;",
  "crc32/Crc32Node.js": 'export { Crc32Js as Crc32Node } from "./Crc32Js";',
};

/** Replaces the parts of the AWS SDK that a Lambda would load for nothing. If the SDK moves one, it is bundled again. */
export function trimmedSdk(clients: "dynamodb" | "others"): Plugin {
  const standIns = Object.entries(clients === "dynamodb" ? { ...STAND_INS, ...DYNAMODB_STAND_INS } : STAND_INS);
  return {
    name: "trimmed-sdk",
    setup(build): void {
      for (const [ending, contents] of standIns) {
        const filter = new RegExp(`@(aws-sdk|smithy).*${ending.replaceAll("/", "[\\\\/]")}$`);
        build.onLoad({ filter }, () => ({ contents }));
      }
    },
  };
}
