import { join, relative } from "node:path";
import { Duration, FileAssetPackaging, Stack, Stage } from "aws-cdk-lib";
import { ManagedPolicy, PolicyDocument, PolicyStatement, Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import * as lambda from "aws-cdk-lib/aws-lambda";
import type { ILogGroup } from "aws-cdk-lib/aws-logs";
import { Construct } from "constructs";
import { bundleJob, type FunctionBundle, type FunctionRequest, withBundleVariables } from "../bundle/index.ts";
import type { Deployment } from "../client/deployment.ts";
import { namedSteps } from "../pipeline/job.ts";
import { limitsIn, limitsOf } from "../pipeline/limit.ts";
import { usesPrevious } from "../pipeline/needs.ts";
import type { NamedNode, Resources } from "../pipeline/node.ts";
import { CONTROL_RESOURCES, declaredResources, STAGE_RESOURCES } from "../pipeline/resources.ts";
import { touchesSaga } from "../pipeline/undoing.ts";
import { functionTimeout, type Plan } from "../synth/index.ts";
import { type Access, announceRuns, dropWorking, grantDataKeys, listRuns, useData, useLimits } from "./access.ts";
import { checkAtSynthesis } from "./load-check.ts";
import type { FunctionSettings, JobMachineOptions } from "./props.ts";
import type { Storage } from "./storage.ts";
import { VersionedFunction } from "./versioned-function.ts";

function sized({ memoryMb, timeoutMs }: Partial<Resources>): FunctionSettings {
  return { memorySize: memoryMb, timeout: timeoutMs === undefined ? undefined : Duration.seconds(timeoutMs / 1000) };
}

const STAGE_SIZE = sized(STAGE_RESOURCES);
const CONTROL_SIZE = sized(CONTROL_RESOURCES);
const TRIGGER_SIZE = { memorySize: 512, timeout: Duration.minutes(1) };

/** A bundle that is already in the cloud assembly under its hash, so that nothing is copied or hashed again. */
class BundleCode extends lambda.Code {
  readonly #bundle: FunctionBundle;

  constructor(bundle: FunctionBundle) {
    super();
    this.#bundle = bundle;
  }

  bind(scope: Construct): lambda.CodeConfig {
    const { bucketName, objectKey } = Stack.of(scope).synthesizer.addFileAsset({
      sourceHash: this.#bundle.hash,
      fileName: relative((Stage.of(scope) as Stage).outdir, this.#bundle.directory),
      packaging: FileAssetPackaging.ZIP_DIRECTORY,
      displayName: scope.node.path,
    });
    return { s3Location: { bucketName, objectKey } };
  }
}

function merged(base: FunctionSettings, ...overrides: (FunctionSettings | undefined)[]): FunctionSettings {
  const all = [base, ...overrides.filter((settings) => settings !== undefined)];
  return {
    ...Object.fromEntries(all.flatMap(Object.entries).filter(([, value]) => value !== undefined)),
    environment: Object.assign({}, ...all.map(({ environment }) => environment)),
    layers: [...new Set(all.flatMap(({ layers = [] }) => layers))],
    externals: all.flatMap(({ externals = [] }) => externals),
  };
}

function withSpareTime(plan: Plan, stage: string, settings: FunctionSettings): FunctionSettings {
  if (settings.timeout?.isUnresolved() !== false) return settings;
  const { timeoutMs, variables } = functionTimeout(plan, stage, settings.timeout.toMilliseconds());
  return merged(settings, sized({ timeoutMs }), { environment: variables });
}

/** What a client needs to price Lambda time; undefined if the construct sets no memory size. */
export function memorySettings({ control, defaults, stages = {} }: JobMachineOptions): Deployment["memoryMb"] {
  const own = Object.entries(stages).flatMap(([name, { memorySize }]) => (memorySize ? [[name, memorySize]] : []));
  if (!control?.memorySize && !defaults?.memorySize && own.length === 0) return undefined;
  return { control: control?.memorySize, defaults: defaults?.memorySize, stages: Object.fromEntries(own) };
}

/** A function's code and settings. */
interface Blueprint {
  readonly description: string;
  readonly settings: FunctionSettings;
  readonly bundle: FunctionBundle;
}

/** Bundles a job once, and makes its Lambda functions. */
export class JobFunctions {
  /** The functions of the stages and callbacks, by name. */
  readonly stages: ReadonlyMap<string, lambda.Function>;
  readonly control: lambda.Function;
  readonly #trigger: Blueprint;
  /** Every function so far, with its bundle. */
  readonly #bundles = new Map<lambda.Function, FunctionBundle>();
  readonly #storage: Storage;
  readonly #logGroup: ILogGroup;
  readonly #tracing: lambda.Tracing | undefined;

  constructor(scope: Construct, plan: Plan, storage: Storage, logGroup: ILogGroup, options: JobMachineOptions) {
    this.#storage = storage;
    this.#logGroup = logGroup;
    this.#tracing = options.tracing ? lambda.Tracing.ACTIVE : undefined;
    const { defaults = {}, entry } = options;
    const { environment, layers, externals, architecture } = defaults;
    // Every function loads the job's module, which may need these.
    const forModule = { environment, layers, externals, architecture };
    const steps = namedSteps(plan.job.pipeline.node);
    const own = new Map(Object.entries(options.stages ?? {}));
    const wanted: [FunctionRequest, FunctionSettings][] = [
      [{ kind: "control" }, merged(CONTROL_SIZE, forModule, options.control)],
      [{ kind: "trigger" }, merged(TRIGGER_SIZE, forModule)],
      ...plan.functions.map((name): [FunctionRequest, FunctionSettings] => [
        { kind: "stage", name },
        withSpareTime(
          plan,
          name,
          merged(STAGE_SIZE, defaults, sized(declaredResources(steps.get(name))), own.get(name)),
        ),
      ]),
    ];
    const outDir = join((Stage.of(scope) as Stage).assetOutdir, "stepline");
    const bundles = bundleJob({
      job: plan.job,
      entry,
      functions: wanted.map(([request, settings]) => ({
        ...request,
        externals: settings.externals,
        architecture: settings.architecture?.name === "x86_64" ? "x64" : "arm64",
      })),
      outDir,
    });
    const [control, trigger, ...stages] = wanted.map(([request, settings], index) => ({
      description: `stepline job ${plan.job.name}: ${request.kind === "stage" ? `stage ${request.name}` : request.kind}`,
      settings,
      bundle: bundles[index] as FunctionBundle,
    }));
    this.#trigger = trigger as Blueprint;
    // `previous` and sagas run in whichever function comes to them.
    const shared = usesPrevious(plan.root) ? [listRuns(storage)] : [];
    const ofStages = [...shared, ...(touchesSaga(plan.root) ? [dropWorking(storage)] : [])];
    this.control = this.#withOwnRole(new Construct(scope, "Control"), control as Blueprint, [
      ...shared,
      announceRuns(scope),
      // In any job, since a saga of an earlier deploy may still have a task at work.
      dropWorking(storage),
      // It frees the places of a Lambda that has died.
      ...useLimits(storage, limitsIn(plan.sites)),
    ]);
    this.stages = new Map(
      plan.functions.map((name, index) => {
        // The id depends on the name alone. The prefix keeps it apart from the ids that the CDK treats specially.
        const home = new Construct(scope, `Stage-${name.replace(/[%/]/g, encodeURIComponent)}`);
        return [
          name,
          this.#withOwnRole(home, stages[index] as Blueprint, [
            ...ofStages,
            ...useLimits(storage, limitsOf(steps.get(name) as NamedNode)),
          ]),
        ];
      }),
    );
    checkAtSynthesis(scope, plan.job, this.#bundles, outDir);
  }

  /** A role that can log, use the job's data, and do `more`. */
  createRole(scope: Construct, more: readonly Access[]): Role {
    const log = { actions: ["logs:CreateLogStream", "logs:PutLogEvents"], resources: [this.#logGroup.logGroupArn] };
    const statements = [log, ...useData(this.#storage), ...more].map((access) => new PolicyStatement(access));
    const role = new Role(scope, "Role", {
      assumedBy: new ServicePrincipal("lambda.amazonaws.com"),
      // Inside the role, which saves a resource per stage.
      inlinePolicies: { stepline: new PolicyDocument({ statements }) },
    });
    grantDataKeys(this.#storage, role);
    return role;
  }

  /** A function with the trigger code. */
  createTrigger(scope: Construct, props: lambda.FunctionOptions): lambda.Function {
    const created = new lambda.Function(scope, "Function", this.#propsOf(this.#trigger, props));
    this.#bundles.set(created, this.#trigger.bundle);
    return created;
  }

  #withOwnRole(scope: Construct, blueprint: Blueprint, more: readonly Access[]): lambda.Function {
    const role = this.createRole(scope, more);
    if (blueprint.settings.vpc) {
      role.addManagedPolicy(ManagedPolicy.fromAwsManagedPolicyName("service-role/AWSLambdaVPCAccessExecutionRole"));
    }
    const { table, bucket } = this.#storage;
    const environment = { STEPLINE_TABLE: table.tableName, STEPLINE_BUCKET: bucket.bucketName };
    const created = new VersionedFunction(scope, "Function", this.#propsOf(blueprint, { role, environment }));
    this.#bundles.set(created, blueprint.bundle);
    return created;
  }

  #propsOf(blueprint: Blueprint, props: lambda.FunctionOptions): lambda.FunctionProps {
    const { externals: _, ...settings } = blueprint.settings;
    return {
      architecture: lambda.Architecture.ARM_64,
      ...settings,
      ...props,
      description: blueprint.description.slice(0, 256),
      runtime: lambda.Runtime.NODEJS_24_X,
      handler: "index.handler",
      code: new BundleCode(blueprint.bundle),
      environment: { ...withBundleVariables(settings.environment, blueprint.bundle.environment), ...props.environment },
      logGroup: this.#logGroup,
      tracing: this.#tracing,
    };
  }
}
