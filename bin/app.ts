// The CDK app that cdk.json names: a stack for each example.
import { App } from "aws-cdk-lib";
import { FirstStack } from "../examples/cdk/first-stack.ts";

const app = new App();
new FirstStack(app, "First");
