import jsonata from "jsonata";
import { serve } from "./channel.mjs";

await serve(async (expression) => {
  try {
    return { value: await jsonata(expression).evaluate() };
  } catch (error) {
    return { error: error.message };
  }
});
