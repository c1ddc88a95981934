// Imported on first use. Naming what we use keeps the rest of the client out of the bundle.
export { GetObjectCommand, PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
