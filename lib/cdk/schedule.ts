import { Duration, Names } from "aws-cdk-lib";
import { type Alarm, ComparisonOperator, type CreateAlarmOptions, TreatMissingData } from "aws-cdk-lib/aws-cloudwatch";
import { type EventPattern, type RuleProps, Schedule } from "aws-cdk-lib/aws-events";
import { FilterPattern, type ILogGroup, MetricFilter } from "aws-cdk-lib/aws-logs";
import type { Construct } from "constructs";
import type { Job } from "../pipeline/job.ts";

const BEHIND = "$.secondsBehind";

/** When a job counts as behind. */
export interface BehindAlarmOptions extends Partial<CreateAlarmOptions> {
  /** How long after its scheduled time a run must have succeeded. @default one hour */
  readonly after?: Duration;
}

/** The rules that move a schedule on, by id. Neither holds the cron line, which EventBridge would read differently. */
export function scheduleRules({ name, schedule }: Job, succeeded: EventPattern): Record<string, RuleProps> {
  const { stateMachineArn, ...ofAnyJob } = succeeded.detail ?? {};
  // By name, since an upstream job's machine may be in another app. A tick that a namesake sends changes nothing.
  const whose = schedule?.after?.length ? { job: [name, ...schedule.after] } : { stateMachineArn };
  return {
    Tick: { schedule: Schedule.cron({ minute: "*" }) },
    NextRun: { eventPattern: { ...succeeded, detail: { ...whose, ...ofAnyJob, scheduled: [true] } } },
  };
}

/** An alarm on what ticks log. A metric is paid for by the month, so only a job with this alarm has one. */
export function createBehindAlarm(
  scope: Construct,
  { job, logGroup, stateMachineArn }: { job: string; logGroup: ILogGroup; stateMachineArn: string },
  { after = Duration.hours(1), ...options }: BehindAlarmOptions,
): Alarm {
  const filter = new MetricFilter(scope, "SecondsBehind", {
    logGroup,
    filterPattern: FilterPattern.all(
      FilterPattern.stringValue("$.stateMachineArn", "=", stateMachineArn),
      FilterPattern.numberValue(BEHIND, ">=", 0),
    ),
    metricNamespace: "stepline",
    metricName: `SecondsBehind-${Names.uniqueResourceName(scope, { maxLength: 200 })}`,
    metricValue: BEHIND,
  });
  return filter.metric({ statistic: "Maximum", period: Duration.minutes(5) }).createAlarm(scope, "BehindAlarm", {
    alarmDescription: `Job ${job} is more than ${after.toHumanString()} behind its schedule, or its ticks have stopped.`,
    threshold: after.toSeconds(),
    comparisonOperator: ComparisonOperator.GREATER_THAN_THRESHOLD,
    // Two periods, so that the minute before the first tick does not count as silence.
    evaluationPeriods: 2,
    treatMissingData: TreatMissingData.BREACHING,
    ...options,
  });
}
