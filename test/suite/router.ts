import { constant, job, pass } from "stepline";

/** One job for many pipelines, so that they share a deployment. Its input is an index, and that pipeline's input. */
export function router(name: string, pipelines) {
  let choice = { elseIf: pass().if };
  for (const [index, pipeline] of pipelines.entries()) {
    choice = choice
      .elseIf(([chosen]) => chosen === index)
      .do(
        pass()
          .map(([, input]) => input)
          .pipe(pipeline),
      );
  }
  return job(name, choice.else(constant("no such pipeline")));
}
