// The functions of a whole long Vector, which holds COUNT numbers of the type T. Sums are taken in the type Sum.

bool anyInVector(Vector v) {
    bool found = false;
    UNROLL for (uint i = 0u; i < COUNT; i++) {
        found = found || v.e[i];
    }
    return found;
}

bool allInVector(Vector v) {
    bool found = true;
    UNROLL for (uint i = 0u; i < COUNT; i++) {
        found = found && v.e[i];
    }
    return found;
}

Sum sumOfProducts(Vector a, Vector b) {
    Sum sum = Sum(a.e[0]) * Sum(b.e[0]);
    UNROLL for (uint i = 1u; i < COUNT; i++) {
        sum += Sum(a.e[i]) * Sum(b.e[i]);
    }
    return sum;
}

Vector weightedSum(Sum x, Vector a, Sum y, Vector b) {
    UNROLL for (uint i = 0u; i < COUNT; i++) {
        a.e[i] = T(x * Sum(a.e[i]) + y * Sum(b.e[i]));
    }
    return a;
}

Vector scaledVector(Sum x, Vector v) {
    UNROLL for (uint i = 0u; i < COUNT; i++) {
        v.e[i] = T(x * Sum(v.e[i]));
    }
    return v;
}

T dotOfVectors(Vector a, Vector b) {
    return T(sumOfProducts(a, b));
}

T lengthOfVector(Vector v) {
    return T(sqrt(sumOfProducts(v, v)));
}

T distanceOfVectors(Vector a, Vector b) {
    return lengthOfVector(weightedSum(Sum(1), a, Sum(-1), b));
}

Vector normalizedVector(Vector v) {
    return scaledVector(inversesqrt(sumOfProducts(v, v)), v);
}

Vector forwardVector(Vector normal, Vector incident, Vector reference) {
    return scaledVector(sumOfProducts(reference, incident) < Sum(0) ? Sum(1) : Sum(-1), normal);
}

Vector reflectedVector(Vector incident, Vector normal) {
    return weightedSum(Sum(1), incident, Sum(-2) * sumOfProducts(normal, incident), normal);
}

Vector refractedVector(Vector incident, Vector normal, T ratio) {
    Sum eta = Sum(ratio);
    Sum cosine = sumOfProducts(normal, incident);
    Sum k = Sum(1) - eta * eta * (Sum(1) - cosine * cosine);
    if (k < Sum(0)) {
        UNROLL for (uint i = 0u; i < COUNT; i++) {
            incident.e[i] = T(0);
        }
        return incident;
    }
    return weightedSum(eta, incident, -(eta * cosine + sqrt(k)), normal);
}
