mod arithmetic;
mod citations;
