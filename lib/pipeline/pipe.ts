import type { Pipeline } from "./pipeline.ts";
import type { Known, Step } from "./step.ts";

/** One signature per length, with nothing inferred from an input, so that the compiler blames the stage that is wrong. */
export interface Pipe<In, Out, Needs> {
  <A, N1>(a: Step<Out, A, N1>): Pipeline<In, A, Needs & N1>;
  <A, B, N1, N2>(a: Step<Out, A, N1>, b: Step<Known<A>, B, N2>): Pipeline<In, B, Needs & N1 & N2>;
  <A, B, C, N1, N2, N3>(
    a: Step<Out, A, N1>,
    b: Step<Known<A>, B, N2>,
    c: Step<Known<B>, C, N3>,
  ): Pipeline<In, C, Needs & N1 & N2 & N3>;
  <A, B, C, D, N1, N2, N3, N4>(
    a: Step<Out, A, N1>,
    b: Step<Known<A>, B, N2>,
    c: Step<Known<B>, C, N3>,
    d: Step<Known<C>, D, N4>,
  ): Pipeline<In, D, Needs & N1 & N2 & N3 & N4>;
  <A, B, C, D, E, N1, N2, N3, N4, N5>(
    a: Step<Out, A, N1>,
    b: Step<Known<A>, B, N2>,
    c: Step<Known<B>, C, N3>,
    d: Step<Known<C>, D, N4>,
    e: Step<Known<D>, E, N5>,
  ): Pipeline<In, E, Needs & N1 & N2 & N3 & N4 & N5>;
  <A, B, C, D, E, F, N1, N2, N3, N4, N5, N6>(
    a: Step<Out, A, N1>,
    b: Step<Known<A>, B, N2>,
    c: Step<Known<B>, C, N3>,
    d: Step<Known<C>, D, N4>,
    e: Step<Known<D>, E, N5>,
    f: Step<Known<E>, F, N6>,
  ): Pipeline<In, F, Needs & N1 & N2 & N3 & N4 & N5 & N6>;
  <A, B, C, D, E, F, G, N1, N2, N3, N4, N5, N6, N7>(
    a: Step<Out, A, N1>,
    b: Step<Known<A>, B, N2>,
    c: Step<Known<B>, C, N3>,
    d: Step<Known<C>, D, N4>,
    e: Step<Known<D>, E, N5>,
    f: Step<Known<E>, F, N6>,
    g: Step<Known<F>, G, N7>,
  ): Pipeline<In, G, Needs & N1 & N2 & N3 & N4 & N5 & N6 & N7>;
  <A, B, C, D, E, F, G, H, N1, N2, N3, N4, N5, N6, N7, N8>(
    a: Step<Out, A, N1>,
    b: Step<Known<A>, B, N2>,
    c: Step<Known<B>, C, N3>,
    d: Step<Known<C>, D, N4>,
    e: Step<Known<D>, E, N5>,
    f: Step<Known<E>, F, N6>,
    g: Step<Known<F>, G, N7>,
    h: Step<Known<G>, H, N8>,
  ): Pipeline<In, H, Needs & N1 & N2 & N3 & N4 & N5 & N6 & N7 & N8>;
  <A, B, C, D, E, F, G, H, I, N1, N2, N3, N4, N5, N6, N7, N8, N9>(
    a: Step<Out, A, N1>,
    b: Step<Known<A>, B, N2>,
    c: Step<Known<B>, C, N3>,
    d: Step<Known<C>, D, N4>,
    e: Step<Known<D>, E, N5>,
    f: Step<Known<E>, F, N6>,
    g: Step<Known<F>, G, N7>,
    h: Step<Known<G>, H, N8>,
    i: Step<Known<H>, I, N9>,
  ): Pipeline<In, I, Needs & N1 & N2 & N3 & N4 & N5 & N6 & N7 & N8 & N9>;
  <A, B, C, D, E, F, G, H, I, J, N1, N2, N3, N4, N5, N6, N7, N8, N9, N10>(
    a: Step<Out, A, N1>,
    b: Step<Known<A>, B, N2>,
    c: Step<Known<B>, C, N3>,
    d: Step<Known<C>, D, N4>,
    e: Step<Known<D>, E, N5>,
    f: Step<Known<E>, F, N6>,
    g: Step<Known<F>, G, N7>,
    h: Step<Known<G>, H, N8>,
    i: Step<Known<H>, I, N9>,
    j: Step<Known<I>, J, N10>,
  ): Pipeline<In, J, Needs & N1 & N2 & N3 & N4 & N5 & N6 & N7 & N8 & N9 & N10>;
  <A, B, C, D, E, F, G, H, I, J, K, N1, N2, N3, N4, N5, N6, N7, N8, N9, N10, N11>(
    a: Step<Out, A, N1>,
    b: Step<Known<A>, B, N2>,
    c: Step<Known<B>, C, N3>,
    d: Step<Known<C>, D, N4>,
    e: Step<Known<D>, E, N5>,
    f: Step<Known<E>, F, N6>,
    g: Step<Known<F>, G, N7>,
    h: Step<Known<G>, H, N8>,
    i: Step<Known<H>, I, N9>,
    j: Step<Known<I>, J, N10>,
    k: Step<Known<J>, K, N11>,
  ): Pipeline<In, K, Needs & N1 & N2 & N3 & N4 & N5 & N6 & N7 & N8 & N9 & N10 & N11>;
  <A, B, C, D, E, F, G, H, I, J, K, L, N1, N2, N3, N4, N5, N6, N7, N8, N9, N10, N11, N12>(
    a: Step<Out, A, N1>,
    b: Step<Known<A>, B, N2>,
    c: Step<Known<B>, C, N3>,
    d: Step<Known<C>, D, N4>,
    e: Step<Known<D>, E, N5>,
    f: Step<Known<E>, F, N6>,
    g: Step<Known<F>, G, N7>,
    h: Step<Known<G>, H, N8>,
    i: Step<Known<H>, I, N9>,
    j: Step<Known<I>, J, N10>,
    k: Step<Known<J>, K, N11>,
    l: Step<Known<K>, L, N12>,
  ): Pipeline<In, L, Needs & N1 & N2 & N3 & N4 & N5 & N6 & N7 & N8 & N9 & N10 & N11 & N12>;
}
